"""The command line. A command's module is imported only when that command runs."""

import argparse
import importlib
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from coursekit import __version__
from coursekit.base.errors import SettingsError, UnusableInput, describe
from coursekit.base.startup import set_up
from coursekit.base.text import printable


def start() -> int:
    """Run the program, and return its exit code."""
    set_up()
    if sys.argv[1:2] == ["diff"]:
        restart_with_fixed_hashes()
    return main()


def restart_with_fixed_hashes() -> None:
    """Start again with a hash seed, without which a set of strings has a new order each time."""
    if os.environ.get("PYTHONHASHSEED") == "0":
        return
    os.environ["PYTHONHASHSEED"] = "0"
    command = [sys.executable, *sys.orig_argv[1:]]
    if sys.platform == "win32":  # there `exec` returns to the shell at once
        sys.exit(subprocess.call(command))
    os.execv(sys.executable, command)


def main(argv: Sequence[str] | None = None) -> int:
    set_up()
    parser = _parser()
    options = vars(parser.parse_args(argv))
    if options.pop("version"):
        print(f"coursekit {__version__}")
        return 0
    if not (name := options.pop("command")):
        parser.print_help()
        return 2
    path = f"coursekit.commands.{name}"
    module = importlib.import_module(path if name in ("run", "marks") else f"{path}.command")
    try:
        return int(module.command(**options))
    except UnusableInput as error:
        print(printable(str(error)), file=sys.stderr)
        return 2
    except SettingsError as error:
        sys.stderr.write(describe(error))
        return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="coursekit", description="Tools for lesson 5.")
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(dest="command")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    run = add("run", "Run the seven examples, or the named ones.")
    run.add_argument("scripts", nargs="*", metavar="SCRIPT", help="a number (02), a name or a path")
    run.add_argument(
        "--all", dest="everything", action="store_true", help="the companion examples too"
    )
    run.add_argument(
        "--record", action="store_true", help="save the provider's answers, for students"
    )

    add("doctor", "Check the versions, the settings and, with a few small requests, the server.")

    diff = add("diff", "Compare the examples' output with the blocks in a lesson's text.")
    diff.add_argument("lessons", nargs="*", metavar="LESSON", help="default: the student's guide")
    diff.add_argument(
        "--only", action="append", default=[], metavar="NN", help="these examples: 02, or 02,05"
    )
    code = diff.add_mutually_exclusive_group()
    code.add_argument(
        "--listings", action="store_true", help="run the lesson's code, with no sandbox"
    )
    code.add_argument("--scripts", type=Path, metavar="DIR", help="run this folder's files instead")
    diff.add_argument("--live", action="store_true", help="use the provider; implies --no-exact")
    diff.add_argument("--record", action="store_true", help="run live, and save the answers")
    diff.add_argument(
        "--exact",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="fail where a line was not compared",
    )
    diff.add_argument("--update", action="store_true", help="rewrite the lines that drifted")
    diff.add_argument("--json", dest="as_json", action="store_true", help="print JSON")

    trace = add("trace", "Run a script, then show what the model got and who wrote each part.")
    trace.add_argument("script", metavar="SCRIPT", help="a number (04), a name or a path")
    trace.add_argument("args", nargs=argparse.REMAINDER, metavar="ARGS", help="for the script")

    grade = add("grade", "Check solutions of the assignment. This runs them, with no sandbox.")
    grade.add_argument("paths", nargs="+", metavar="FILE", help="a solution, or a folder of them")
    grade.add_argument(
        "--class",
        dest="as_class",
        action="store_true",
        help="each entry of the folder or zip is a student",
    )
    grade.add_argument("--csv", type=Path, metavar="FILE", help="write a gradebook for Excel")
    grade.add_argument(
        "--feedback", type=Path, metavar="FOLDER", help="write a page for each student"
    )
    grade.add_argument(
        "--timeout", type=float, default=10, metavar="SECONDS", help="for one file; default: 10"
    )
    grade.add_argument("--json", dest="as_json", action="store_true", help="print JSON")

    marks = add("marks", "Turn a gradebook's attempts into one mark for each student.")
    marks.add_argument("gradebook", type=Path, metavar="GRADEBOOK", help="from grade --csv")
    marks.add_argument("--csv", type=Path, metavar="FILE", help="write the marks for Excel")
    return parser
