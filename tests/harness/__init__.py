"""Runs the cases in tests/cases against Brine, and records their answers from Salt."""
