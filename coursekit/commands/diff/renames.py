"""Finds the answers of an example that was renamed or renumbered since it was recorded."""

from collections.abc import Collection
from dataclasses import replace
from difflib import SequenceMatcher

from coursekit.answers.file import ScriptAnswers
from coursekit.commands.diff.result import Case, Result, RunCases, Status

Checked = tuple[Case, Result]

RIVAL_ANSWERS = "the answers of {} each fit its requests, so record again"


def with_renamed_found(
    run: RunCases, cases: list[Case], spare: dict[str, ScriptAnswers]
) -> list[Checked]:
    """Try an example that does not pass on the answers which no namesake has used.

    `spare` has the answers of the names that the text no longer has.
    """
    first = list(zip(cases, run(cases), strict=True))
    spare = spare | {c.key: c.recorded for c, result in first if c.recorded and not result.agrees}
    tries = [[item] for item in first]
    while untried := [(own, case) for own in tries if (case := _next_try(own, spare))]:
        for (own, case), result in zip(untried, run([case for _, case in untried]), strict=True):
            own.append((case, result))
    best = list(map(_best, tries))
    held = {case.key for case, result in best if _fits(case, result) and not case.borrowed}
    for index, (case, _) in enumerate(best):
        if case.borrowed in held:  # it is a copy of an example that is still there
            best[index] = first[index]
    return best


def movable(renamed: list[Case], recorded: Collection[str]) -> list[Case]:
    """Return those whose answers can go under the new name without replacing any others."""
    moves = [case for case in renamed if not case.doubt]
    for _ in renamed:  # one that must stay holds up the one that wants its name
        freed = {case.borrowed for case in moves}
        moves = [case for case in moves if case.key in freed or case.key not in recorded]
    return moves


def _fits(case: Case, result: Result) -> bool:
    """Tell whether the script asked for just these answers."""
    return case.recorded is not None and (result.agrees or result.status is Status.DRIFT)


def _next_try(tries: list[Checked], spare: dict[str, ScriptAnswers]) -> Case | None:
    case, result = tries[-1]
    keys = spare.keys() - {case.key, *(tried.borrowed for tried, _ in tries)}
    if case.recorded:
        # It may have had the wrong answers. The right ones answer all that it has asked so far.
        is_stale = result.status is Status.DRIFT and result.requests
        if not is_stale and result.status is not Status.NEEDS_LIVE:
            return None
        keys = {key for key in keys if result.requests <= {a.request for a in spare[key].answers}}
        keys = {key for key in keys if spare[key] != case.recorded}
    if not keys:
        return None
    key = max(sorted(keys), key=lambda key: SequenceMatcher(None, key, case.key).ratio())
    old_name = spare[key].recorded_as or key.partition("#")[0]
    return replace(
        case, recorded=spare[key].model_copy(update={"recorded_as": old_name}), borrowed=key
    )


def _best(tries: list[Checked]) -> Checked:
    """Return the try that passes, or else the one whose requests were all answered."""
    fitting = [(case, result) for case, result in tries if _fits(case, result)]
    passing = [(case, result) for case, result in fitting if result.agrees]
    if passing or not fitting or not fitting[0][0].borrowed or len(fitting) == 1:
        return (passing or fitting or tries)[0]
    case, names = tries[0][0], ", ".join(case.borrowed for case, _ in fitting)
    return case, Result(case.example.name, Status.NEEDS_LIVE, RIVAL_ANSWERS.format(names))
