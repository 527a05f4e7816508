"""Models that need no provider: the simulated one, and recorded answers."""
