"""Runs an example again if it differs and did something side by side."""

from dataclasses import replace
from itertools import zip_longest

from coursekit.commands.diff.result import Case, Result, RunCases
from coursekit.repeat.order import ORDERS

RACE = "its lines come in another order in each run"


def with_races_rerun(run: RunCases, cases: list[Case]) -> list[Result]:
    """Pass a text if any run prints it. Two swapped `print` calls come out so in no run."""
    tries = [[result] for result in run(cases)]
    for order in range(len(ORDERS)):
        racing = [i for i, own in enumerate(tries) if _may_race(own[0]) and not own[-1].agrees]
        again = run([replace(cases[index], order=order) for index in racing])
        for index, result in zip(racing, again, strict=True):
            tries[index].append(result)
    return [own[-1] if len(own) == 1 or own[-1].agrees else _nearest(own) for own in tries]


def _may_race(result: Result) -> bool:
    return result.is_side_by_side and result.output is not None and bool(result.output.changes)


def _nearest(tries: list[Result]) -> Result:
    """Return the run that differs least. A line that moves from run to run is not rewritten."""
    compared = [(result, result.output) for result in tries if result.output]
    result, output = min(compared, key=lambda item: len(item[1].old_lines + item[1].new_lines))
    places = zip_longest(*(other.printed for _, other in compared))
    moving = {line.text for lines in places if len(set(lines)) > 1 for line in lines if line}
    if moving.intersection(output.old_lines + [line.in_full for line in output.added]):
        result.detail, result.is_exact = RACE, False
    return result
