"""Answers with no provider: the simulated model, and recorded answers."""
