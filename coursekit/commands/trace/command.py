"""Runs the script untouched, and prints the trace after the script's own output and traceback."""

import sys

from coursekit.commands.terminal import make_console
from coursekit.commands.trace.report import Report
from coursekit.harness.examples import find_script
from coursekit.harness.recorder import recording
from coursekit.harness.scripts import run_script


def command(script: str, args: list[str]) -> int:
    path = find_script(script)
    with recording() as record:
        outcome = run_script(path, args)
    sys.stdout.flush()
    sys.stderr.write(outcome.message)
    sys.stderr.flush()
    Report(make_console(), record).show()
    return outcome.exit_code
