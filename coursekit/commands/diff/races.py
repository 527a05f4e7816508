"""Runs an example again if it printed the text's lines in another order."""

from dataclasses import replace

from coursekit.commands.diff.result import Case, Result, RunCases
from coursekit.repeat.order import RERUNS

RACE = "its lines come in another order in each run"


def with_races_rerun(run: RunCases, cases: list[Case]) -> list[Result]:
    """Pass a text if any run prints it. Two swapped `print` calls come out so in no run."""
    results = run(cases)
    for delays in RERUNS:
        racing = [i for i, item in enumerate(results) if item.output and item.output.is_reordered]
        again = run([replace(cases[index], delays=delays) for index in racing])
        for index, result in zip(racing, again, strict=True):
            if result.agrees:
                results[index] = result
            elif result.output != results[index].output:  # the text may be true in some order
                results[index].detail, results[index].is_exact = RACE, False
    return results
