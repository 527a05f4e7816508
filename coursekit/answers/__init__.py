"""The file of real answers, a request's key, and a student's model on them."""
