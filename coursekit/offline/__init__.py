"""The simulated model, which answers what nobody has recorded."""
