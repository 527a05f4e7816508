"""The command line. A command's module is imported only when that command runs."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from coursekit.base.errors import UnusableInput

MODULES = {
    "run": "coursekit.commands.run",
    "doctor": "coursekit.commands.doctor.command",
    "diff": "coursekit.commands.diff.command",
    "trace": "coursekit.commands.trace.command",
    "grade": "coursekit.commands.grade.command",
}


def main(argv: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(argv))
    module = importlib.import_module(MODULES[options.pop("command")])
    try:
        return int(module.command(**options))
    except UnusableInput as error:
        print(error, file=sys.stderr)
        return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="coursekit", description="Tools for lesson 5.")
    commands = parser.add_subparsers(dest="command", required=True)

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    run = add("run", "Run the seven examples, or the named ones.")
    run.add_argument("scripts", nargs="*", metavar="SCRIPT", help="a number (02), a name or a path")
    run.add_argument(
        "--all", dest="everything", action="store_true", help="the companion examples too"
    )

    add("doctor", "Check the versions, the settings and, with three small requests, the server.")

    diff = add("diff", "Compare the examples' output with the blocks in a lesson's text.")
    diff.add_argument("lessons", nargs="*", metavar="LESSON", help="default: lesson_05/README.md")
    diff.add_argument(
        "--only", action="append", default=[], metavar="NN", help="these examples: 02, or 02,05"
    )
    diff.add_argument("--live", action="store_true", help="use the configured provider")
    diff.add_argument("--update", action="store_true", help="rewrite the lines that drifted")
    diff.add_argument("--json", dest="as_json", action="store_true", help="print JSON")

    trace = add("trace", "Run a script, then show what the model got and who wrote each part.")
    trace.add_argument("script", metavar="SCRIPT", help="a number (04), a name or a path")
    trace.add_argument("args", nargs=argparse.REMAINDER, metavar="ARGS", help="for the script")

    grade = add("grade", "Check solutions of the assignment. This runs them, with no sandbox.")
    grade.add_argument("paths", nargs="+", metavar="FILE", help="a solution, or a folder of them")
    grade.add_argument(
        "--timeout", type=float, default=10, metavar="SECONDS", help="for one file; default: 10"
    )
    grade.add_argument("--json", dest="as_json", action="store_true", help="print JSON")
    return parser
