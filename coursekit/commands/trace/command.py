"""Runs the script untouched, and prints the trace after the script's own output."""

import sys

from coursekit.commands.terminal import make_console
from coursekit.commands.trace.authors import stories
from coursekit.commands.trace.report import Report
from coursekit.harness.examples import find_script
from coursekit.harness.recorder import recording
from coursekit.harness.scripts import run_script


def command(script: str, args: list[str]) -> int:
    path = find_script(script)
    with recording() as record:
        outcome = run_script(path, args)
    report = Report(make_console())
    if record.calls:
        report.show(list(stories(record)))
    else:
        report.say("\nСкрипт не обращался к модели, показывать нечего.")
    for name in record.returned_none[:1]:
        report.say(f"\n{name} вернул None: обёртка должна вернуть результат handler.", "red")
    sys.stdout.flush()
    sys.stderr.write(outcome.message)
    return outcome.exit_code
