"""A real model's answers: their file, how they are taken down, and how they are given again."""
