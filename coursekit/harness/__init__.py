"""Runs a script, here or in a process of its own, and records what its agents did."""
