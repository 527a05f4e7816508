"""Prints the trace, in Russian."""

from collections import Counter

from rich.console import Console
from rich.text import Text

from coursekit.base.text import one_line
from coursekit.commands.terminal import paragraph
from coursekit.commands.trace.authors import Loss, Story
from coursekit.harness.recording import SYSTEM, TOOL, Part

WIDTH, BAR = 80, 10


class Report:
    def __init__(self, console: Console) -> None:
        self._console = console
        console.width = max(40, min(console.width, WIDTH))

    def show(self, stories: list[Story]) -> None:
        runs = list(dict.fromkeys(story.call.run for story in stories))
        for run_number, run in enumerate(runs, start=1):
            steps = [story for story in stories if story.call.run is run]
            for step, story in enumerate(steps, start=1):
                self._heading(f"ПРОГОН {run_number}, ВЫЗОВ {step}: что получила модель")
                self._call(story)
            if len(steps) > 1:
                self.say(f"  за прогон {run_number}, токенов: ≈{sum(map(_tokens, steps))}", "bold")

        self._heading("ИТОГ: чей текст ушёл в модель")
        shares: Counter[str] = Counter()
        for part, author in (signed for story in stories for signed in story.parts):
            shares[author] += part.tokens
        for author, tokens in shares.most_common():
            self._row(Text(one_line(author), "cyan"), tokens, shares.total())
        self.say(f"  вызовов: {len(stories)}, входных токенов: ≈{shares.total()}", "bold")
        self.say("  Токены оценены по длине текста; у провайдера счёт будет другим.", "dim")

    def say(self, text: str, style: str = "", margin: str = "") -> None:
        paragraph(self._console, text, style, margin)

    def _call(self, story: Story) -> None:
        blocks = 0
        for part, author in story.parts:
            blocks += part.kind == SYSTEM
            name = f"{SYSTEM}, блок {blocks}" if part.kind == SYSTEM else _name(part)
            label = Text.assemble((name, "bold"), " ← ", (one_line(author), "cyan"))
            self._row(label, part.tokens, _tokens(story))
            self._quote(part)
        self.say(f"  всего токенов: ≈{_tokens(story)}")
        for loss in story.losses:
            self._loss(loss)
        for observer, editor in story.early_observers:
            note = (
                f"ПОРЯДОК: {observer} ничего не меняет и стоит раньше, чем {editor}. "
                "Если это наблюдатель, он видит запрос без правки: поставьте его после."
            )
            self.say(note, "yellow", "  ")
        if story.call.error:
            self.say(f"ВЫЗОВ НЕ УДАЛСЯ: {type(story.call.error).__name__}", "red", "  ")

    def _loss(self, loss: Loss) -> None:
        part, author = loss.signed
        verb = "заменил" if loss.replaced else "убрал"
        self.say(f"ПОТЕРЯНО: {_name(part)} ← {author}; {verb} {loss.by}", "red", "  ")
        self._quote(part)

    def _quote(self, part: Part) -> None:
        if part.kind != TOOL:
            self.say(part.text, margin="    │ ")

    def _row(self, label: Text, tokens: int, total: int) -> None:
        share = tokens / (total or 1)
        filled = max(round(share * BAR), bool(tokens))
        bar = Text.assemble(
            ("█" * filled, "green"),
            ("░" * (BAR - filled), "dim"),
            f" {share:4.0%} {f'≈{tokens}':>6}",
        )
        room = self._console.width - len(bar) - 3
        *first, last = label.wrap(self._console, room)
        last.align("left", room)
        for line in [*first, Text.assemble(last, " ", bar)]:
            self._print(Text.assemble("  ", line))

    def _heading(self, title: str) -> None:
        self._console.print()
        self._print(Text(f"── {title} ".ljust(self._console.width, "─"), "bold"))

    def _print(self, line: Text) -> None:
        line.rstrip()
        self._console.print(line, soft_wrap=True)


def _name(part: Part) -> str:
    return f"инструмент {one_line(part.text)}" if part.kind == TOOL else part.kind


def _tokens(story: Story) -> int:
    return sum(part.tokens for part, _ in story.parts)
