"""`coursekit diff`: compares the examples with the output blocks of a lesson."""
