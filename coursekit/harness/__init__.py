"""Runs a script, here or in a process of its own, and keeps a journal of what its agents did."""
