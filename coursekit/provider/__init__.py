"""A real model: its client, what its failures mean, and the loop guard."""
