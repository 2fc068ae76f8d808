"""Trials of the limits in docs/limits.md, and of how cost grows with size."""
