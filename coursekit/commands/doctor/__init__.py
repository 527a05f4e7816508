"""`coursekit doctor`: what is installed, what is set, and what the server can do."""
