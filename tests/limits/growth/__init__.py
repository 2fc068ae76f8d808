"""The main jobs, each of which runs at a usual size and at ten times that."""
