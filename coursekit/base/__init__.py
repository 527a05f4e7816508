"""Errors, text, settings, `.env`, and the one file that changes the process."""
