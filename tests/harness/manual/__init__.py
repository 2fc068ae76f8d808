"""Runs the examples in docs/manual."""
