"""The commands, and the terminal that they print to."""
