"""The shipped answers, which an instructor may have replaced with a class's own."""

import pytest

from coursekit.answers.file import read_recording
from coursekit.base.errors import ROOT
from coursekit.runner.examples import find_example

ANSWERS = read_recording(ROOT / "lesson_05" / "recorded_answers.json")


def skip_if_recorded_for_a_class(example):
    """A renewal records an example before its edits, and `run --record` leaves those alone."""
    name = find_example(example).name
    if ANSWERS[name].recorded_at > ANSWERS[f"{name}, edit 1"].recorded_at:
        pytest.skip("this rests on the shipped answers, and a class's own have replaced them")
