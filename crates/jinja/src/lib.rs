//! Jinja with Python's semantics, knowing nothing of Salt.
