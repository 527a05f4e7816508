"""Runs the script untouched, and prints the trace after the script's own output and traceback."""

import sys

from coursekit.commands.terminal import make_console
from coursekit.commands.trace.report import Report
from coursekit.observe.patches import check_private_names, usage_watched
from coursekit.observe.watch import watching
from coursekit.runner.examples import find_script
from coursekit.runner.scripts import run_script


def command(script: str, args: list[str]) -> int:
    path = find_script(script)
    check_private_names()
    with watching() as journal, usage_watched():
        outcome = run_script(path, args)
    sys.stdout.flush()
    sys.stderr.write(outcome.message)
    sys.stderr.flush()
    Report(make_console(), journal).show(outcome.error)
    return outcome.exit_code
