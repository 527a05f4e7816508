import functools
from pathlib import Path

import pytest

from coursekit.commands.grade.pool import grade_all
from tests.coursekit.commands.grade.edits import FATAL, SOLUTION, STILL_RIGHT, WRONG, edited

RIGHT = [SOLUTION, *sorted(Path(__file__).with_name("right").glob("*.py"))]


@functools.cache
def verdicts():
    """One batch for all the tests, so that it runs on every core."""
    sources = {path: path.read_bytes() for path in RIGHT}
    sources |= {Path(name): edited(*edits).encode() for name, edits in STILL_RIGHT.items()}
    for name, (_, *edits) in (WRONG | FATAL).items():
        sources[Path(name)] = edited(*edits).encode()
    return dict(grade_all(sources, timeout=30))


@pytest.mark.parametrize("path", [*RIGHT, *map(Path, STILL_RIGHT)], ids=lambda path: path.stem)
def test_a_right_solution_passes(path):
    assert (verdicts()[path].fatal, verdicts()[path].faults) == (None, {})


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_solution_fails_what_it_breaks_and_nothing_else(name):
    verdict = verdicts()[Path(name)]
    assert (verdict.fatal, list(verdict.faults)) == (None, WRONG[name][0].split()), verdict


@pytest.mark.parametrize("name", FATAL)
def test_a_solution_that_does_not_finish_is_told_the_cause_and_the_line(name):
    expected, old, *_ = FATAL[name]
    line = edited().partition(old)[0].count("\n") + 1
    assert expected.replace("строке N", f"строке {line}") in str(verdicts()[Path(name)].fatal)
