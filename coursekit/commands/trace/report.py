"""Prints the trace, in Russian."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from rich.console import Console
from rich.text import Text

from coursekit.base.text import one_line
from coursekit.commands.terminal import paragraph
from coursekit.commands.trace.authors import STATE, Authors, Loss, Signed, Story
from coursekit.commands.trace.observers import early_observers
from coursekit.commands.trace.secrets import HIDDEN, hider
from coursekit.harness.diagnosis import mistakes
from coursekit.harness.recording import (
    SYSTEM,
    TOOL,
    Call,
    Layer,
    Part,
    Recording,
    Run,
    ToolUse,
    is_users,
)

WIDTH, BAR = 80, 10
# A longer history is quoted at both ends only.
HEAD, TAIL = 10, 30
LOSSES = 4


class Report:
    def __init__(self, console: Console, record: Recording) -> None:
        console.width = max(40, min(console.width, WIDTH))
        self._console, self._record = console, record
        authors = Authors()
        self._stories = {
            event: authors.of_call(event)
            if isinstance(event, Call)
            else authors.of_hook(run, event)
            for run in record.runs
            for event in run.events
            if isinstance(event, Call | Layer)
        }
        self._hide = hider([*authors.rewrites, *record.rewrites])
        self._shown: set[object] = set()
        self._system: set[Part] = set()
        self._said: list[str] = []

    def show(self) -> None:
        for number, run in enumerate(self._record.runs, start=1):
            self._run(run, f"ПРОГОН {number}" + f" (внутри: {run.inside})" * bool(run.inside))
        if not self._record.runs:
            self._say("\nВ этом процессе скрипт не обращался к модели через LangChain.", margin="")
            return
        self._total()
        for observer, editor in early_observers(self._record):
            note = f"ПОРЯДОК: {observer} ничего не меняет и стоит раньше, чем {editor}. "
            self._say(note + "Он видит запрос без этой правки: поставьте его после.", "yellow")
        for mistake in mistakes(self._record.runs):
            self._say(f"ОШИБКА: {mistake}", "red")
        self._unseen()

    def _run(self, run: Run, title: str) -> None:
        # What hooks did before a call is told under that call's heading.
        waiting: list[Layer] = []
        opened, step = False, 0
        for event in [*run.events, None]:
            if isinstance(event, Layer) and event.hook.startswith("before"):
                waiting.append(event)
                continue
            if isinstance(event, Call):
                step += event.attempt == 1
                self._heading(f"{title}, ВЫЗОВ {step}{_about(event)}")
            elif not opened:
                self._heading(title)
            opened = True
            while waiting:
                self._hook(waiting.pop(0))
            if isinstance(event, Call):
                self._call(event)
            elif isinstance(event, Layer):
                self._hook(event)
            elif isinstance(event, ToolUse):
                self._tool(event)
            elif event:
                self._say(self._short(event.text, 300), "yellow")
        if len(sent := [call for call in run.calls if call.sent]) > 1:
            self._say(f"за прогон токенов: ≈{sum(map(_tokens, sent))}", "bold")
        if run.error:
            self._stop(run)

    def _call(self, call: Call) -> None:
        story, total = self._stories[call], _tokens(call)
        if not call.sent:
            self._say("Защита от зацикливания остановила прогон до этого запроса.", "red")
            return
        blocks = 0
        # «Тот же» is said only of a block that the previous call had.
        system = {signed.part for signed in story.parts if signed.part.kind == SYSTEM}
        self._shown -= system - self._system
        self._system = system
        for group in self._groups(story.parts):
            part, author, editors = group[0]
            blocks += part.kind == SYSTEM
            name = f"{SYSTEM}, блок {blocks}" if part.kind == SYSTEM else self._name(part)
            if part.kind != TOOL and part.marks:
                name += f" [{', '.join(part.marks)}]"
            if group[1:]:
                seen = all(signed.part in self._shown for signed in group)
                name = f"ещё сообщений: {len(group)}, {'они есть выше' if seen else 'не показаны'}"
            elif part in self._shown and part.kind != TOOL:
                name += ", тот же" if part.kind == SYSTEM else f" «{self._short(part.text, 16)}»"
            author += f", изменил {', '.join(dict.fromkeys(editors))}" * bool(editors)
            label = Text.assemble((one_line(name), "bold"), " ← ", (one_line(author), "cyan"))
            self._row(label, sum(signed.part.tokens for signed in group), total)
            if not group[1:]:
                self._quote(part)
        self._outcome(call, total)
        self._changes(story)

    def _groups(self, parts: list[Signed]) -> Iterator[list[Signed]]:
        """Put a long stretch of one author's messages in one row, if they need no quoting."""

        def stretch(item: tuple[int, Signed]) -> object:
            index, (part, author, editors) = item
            far = author == STATE and HEAD <= index < len(parts) - TAIL
            plain = part.kind not in (SYSTEM, TOOL) and (far or part in self._shown)
            return (author, editors) if plain else index

        stretches = [
            [signed for _, signed in items] for _, items in groupby(enumerate(parts), stretch)
        ]
        for group in stretches:
            yield from [group] if len(group) > 3 else ([signed] for signed in group)

    def _outcome(self, call: Call, total: int) -> None:
        answer, line = call.answer, f"всего токенов: ≈{total}"
        simulation = answer.response_metadata.get("simulation") if answer else None
        if answer and answer.usage_metadata and not simulation:
            line += f", по счёту провайдера {answer.usage_metadata['input_tokens']}"
        settings = ", ".join([call.model, *(f"{k}={v}" for k, v in call.options.items())])
        self._say(f"{line}; {self._short(settings, 200)}")
        if call.error:
            self._say(f"ВЫЗОВ НЕ УДАЛСЯ: {type(call.error).__name__}", "red")
        if simulation:
            ignored = " ".join(f"«{order}»" for order in simulation["ignored"])
            if ignored in self._shown:
                ignored = "то же, что выше"
            self._shown.add(ignored or None)
            line = f"имитация, правило {simulation['rule']}" + f"; не учтено: {ignored}" * bool(
                ignored
            )
            self._say("; ".join([line, *simulation.get("guessed", ())]), "dim")

    def _hook(self, layer: Layer) -> None:
        story, who = self._stories[layer], f"{layer.name}.{layer.hook}"
        acts = Counter(("изменил" if s.editors else "добавил", s.part.kind) for s in story.parts)
        told = [f"{verb} {kind}" + f" ({n})" * (n > 1) for (verb, kind), n in acts.items()]
        if keys := [key for key in layer.changes if key != "jump_to"]:
            told.append(f"записал в состояние {', '.join(keys)}")
        if layer.changes.get("jump_to", ("", "null"))[1] != "null":
            told.append(f"перешёл к {layer.changes['jump_to'][1]}")
        if told:
            self._say(f"{who}: {'; '.join(told)}", "yellow")
        self._changes(story)

    def _tool(self, use: ToolUse) -> None:
        self._say(f"ИНСТРУМЕНТ {use.name}({self._short(use.args, 300)})", "bold")
        for note in use.notes:
            self._say(self._short(note, 300), "yellow", "    ")
        self._say(
            self._short("результата нет" if use.result is None else use.result, 300),
            margin="    → ",
        )

    def _changes(self, story: Story) -> None:
        for note in story.notes:
            self._say(note, "red" if note.startswith("ПОТЕРЯНО") else "yellow")
        for by, group in groupby(story.losses, lambda loss: loss.by):
            losses = list(group)
            for loss in losses[:LOSSES]:
                self._loss(loss)
            if losses[LOSSES:]:
                self._say(f"ПОТЕРЯНО: ещё частей: {len(losses) - LOSSES}; убрал {by}", "red")

    def _loss(self, loss: Loss) -> None:
        part, verb = loss.signed.part, "заменил" if loss.replaced else "убрал"
        self._say(f"ПОТЕРЯНО: {self._name(part)} ← {loss.signed.author}; {verb} {loss.by}", "red")
        self._quote(part)

    def _stop(self, run: Run) -> None:
        line = f"ПРОГОН ОСТАНОВЛЕН: {type(run.error).__name__}"
        if (stop := run.stop) and stop.error is run.error:
            passed = " → ".join(layer.name for layer in stop.passed)
            line += f". Запрос прошёл: {passed}" * bool(passed) + f". Место сбоя: {stop.where}."
        self._say(line, "red")

    def _total(self) -> None:
        self._heading("ИТОГ: чей текст ушёл в модель")
        sent = [call for call in self._record.calls if call.sent]
        shares: Counter[str] = Counter()
        for signed in (signed for call in sent for signed in self._stories[call].parts):
            shares[signed.author] += signed.part.tokens
        for author, tokens in shares.most_common():
            self._row(Text(one_line(author), "cyan"), tokens, shares.total())
        self._say(f"вызовов: {len(sent)}, входных токенов: ≈{shares.total()}", "bold")
        self._say("Токены оценены по длине текста; у провайдера счёт будет другим.", "dim")

    def _unseen(self) -> None:
        said = "\n".join(self._said)
        listed = [m for run in self._record.runs for m in run.agent.get("middleware", ())]
        silent = dict.fromkeys(m.name for m in listed if not is_users(m) and m.name not in said)
        if silent:
            note = "изменений в запросах и состоянии не видно, а что он делал внутри, неизвестно."
            self._say(f"{', '.join(silent)}: {note}", "dim")
        if any(not call.by_agent and not call.owner for call in self._record.calls):
            self._say("У прямого вызова, мимо create_agent, авторы частей не видны.", "dim")
        if HIDDEN in said:
            note = "замаскированное значение. Если оно стоит в запросе, модель его получила."
            self._say(f"{HIDDEN}: {note}", "dim")

    def _name(self, part: Part) -> str:
        return f"инструмент {one_line(part.text)}" if part.kind == TOOL else part.kind

    def _short(self, text: str, limit: int) -> str:
        return one_line(self._hide(text), limit)

    def _quote(self, part: Part) -> None:
        if part.kind != TOOL and part not in self._shown:
            self._say(part.text, margin="    │ ")
        self._shown.add(part)

    def _say(self, text: str, style: str = "", margin: str = "  ") -> None:
        self._said.append(self._hide(text))
        paragraph(self._console, self._said[-1], style, margin)

    def _row(self, label: Text, tokens: int, total: int) -> None:
        self._said.append(label.plain)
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
            line.rstrip()
            self._console.print(Text.assemble("  ", line), soft_wrap=True)

    def _heading(self, title: str) -> None:
        self._console.print()
        self._say(f"── {one_line(title)} ".ljust(self._console.width, "─"), "bold", "")


def _about(call: Call) -> str:
    if not call.sent:
        return ": не отправлен"
    if call.attempt > 1:
        return f", попытка {call.attempt}: повторил {call.repeated_by}"
    return f": для себя, {call.owner}" if call.owner else ": что получила модель"


def _tokens(call: Call) -> int:
    return sum(part.tokens for part in call.received)
