"""Redraws the README's picture from a real trace of example 04.

Run from the root: python -m scripts.trace_picture
"""

import io
import re

from rich.console import Console

from coursekit.base.environment import child_environment, whole_environment
from coursekit.base.errors import ROOT
from coursekit.commands.trace.report import WIDTH, Report
from coursekit.observe.watch import watching
from coursekit.runner.examples import find_example
from coursekit.runner.scripts import run_script


def main() -> None:
    with whole_environment(child_environment()), watching() as journal:
        run_script(find_example("04"), stdout=io.StringIO())
    console = Console(record=True, width=WIDTH, file=io.StringIO())
    Report(console, journal).show()
    svg = console.export_svg(title="python -m coursekit trace 04", unique_id="trace")
    # rich links a web font; the picture should load nothing.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    (ROOT / "docs" / "trace.svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
