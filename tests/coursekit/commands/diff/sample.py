"""A lesson as saved from a web page. In lesson.txt, ⟦…⟧ marks what the code does not decide."""

import re
from pathlib import Path

MARKED = Path(__file__).with_name("lesson.txt").read_text(encoding="utf-8").splitlines()
LINES = [re.sub("[⟦⟧]", "", line).rstrip() for line in MARKED]
TEXT = "\n".join(LINES) + "\n"


def number_of(text):
    """The 1-based number of the first line that holds the text."""
    return next(number for number, line in enumerate(LINES, start=1) if text in line)
