"""Running a script: its files, its process, its environment and its limits."""
