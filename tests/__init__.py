"""Shared helpers are imported as `tests.*`."""
