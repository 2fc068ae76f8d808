"""Trials of the rows of docs/limits.md, by subject."""
