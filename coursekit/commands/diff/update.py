"""`--update`: rewrites the lines that drifted, and no others."""

from collections import defaultdict

from coursekit.commands.diff.compare import Comparison
from coursekit.commands.diff.lesson import Lesson


def update(lesson: Lesson, comparisons: list[Comparison]) -> None:
    removed: set[int] = set()
    added: dict[int, list[str]] = defaultdict(list)  # after the line of that number
    for comparison in comparisons:
        for row in comparison.rows:
            if row.sign == "-":
                removed.add(row.number)
            elif row.sign == "+":
                added[row.number - 1].append(f"{comparison.block.indent}# {row.text}".rstrip())

    lines, end = [], "\n"
    for number, line in enumerate(lesson.lines, start=1):
        text = line.rstrip("\r\n")
        end = line[len(text) :] or end
        texts = added[number] if number in removed else [text, *added[number]]
        lines += [text + end for text in texts]
    if not lesson.lines[-1].endswith(("\r", "\n")):
        lines[-1] = lines[-1].rstrip("\r\n")
    lesson.save(lines)
