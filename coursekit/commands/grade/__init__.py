"""`coursekit grade`: checks solutions of the assignment by what they do."""
