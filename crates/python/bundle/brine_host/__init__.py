"""The Python half of Brine: loads modules by the rules of Salt, and passes their calls back."""
