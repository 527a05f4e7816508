"""`coursekit trace`: what each model call received, and who wrote each part of it."""
