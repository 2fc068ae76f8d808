"""Brine's stand-in for the parts of the salt package that custom modules import."""
