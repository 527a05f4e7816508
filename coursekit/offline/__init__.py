"""The simulated model. It answers from the request alone, and admits what it did not do."""
