"""The command line. A command's module is imported only when that command runs."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path

from coursekit.base import process
from coursekit.base.errors import DISTRIBUTION, ROOT, SettingsError, UnusableInput, describe
from coursekit.base.text import printable


def start() -> int:
    """The entry of the program itself, which may be started anew."""
    process.set_up()
    if sys.argv[1:2] == ["diff"]:
        process.restart_with_fixed_hashes()
    return main()


def main(argv: Sequence[str] | None = None) -> int:
    process.set_up()
    parser = _parser()
    options = vars(parser.parse_args(argv))
    if options.pop("version"):
        print(f"coursekit {_version()}")
        return 0
    if not (name := options.pop("command")):
        parser.print_help()
        return 2
    path = "coursekit.commands.run" if name == "run" else f"coursekit.commands.{name}.command"
    module = importlib.import_module(path)
    try:
        return int(module.command(**options))
    except UnusableInput as error:
        print(printable(str(error)), file=sys.stderr)
        return 2
    except SettingsError as error:
        sys.stderr.write(describe(error))
        return 2


def _version() -> str:
    import tomllib
    from importlib import metadata

    if (project := ROOT / "pyproject.toml").is_file():  # a clone, not an installed wheel
        return str(tomllib.loads(project.read_text(encoding="utf-8"))["project"]["version"])
    return metadata.version(DISTRIBUTION)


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
    diff.add_argument(
        "--listings",
        action="store_true",
        help="run the code that the lesson prints, with no sandbox",
    )
    diff.add_argument("--live", action="store_true", help="use the configured provider")
    diff.add_argument("--record", action="store_true", help="run live, and save the answers")
    diff.add_argument("--strict", action="store_true", help="fail on every status but match")
    diff.add_argument(
        "--exact", action="store_true", help="--strict, and fail where masks stood in for answers"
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
    return parser
