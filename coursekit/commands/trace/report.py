"""Prints the trace, in Russian."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from rich.console import Console
from rich.text import Text

from coursekit.base.text import as_json, one_line
from coursekit.commands.terminal import paragraph
from coursekit.commands.trace.authors import STATE, AuthoredPart, Authors, Loss, RequestOrigin
from coursekit.commands.trace.masked import HIDDEN, MaskedValues
from coursekit.commands.trace.observers import early_observers
from coursekit.observe.diagnosis import mistakes, set_up_mistake, without_hooks
from coursekit.observe.journal import (
    SYSTEM,
    TOOL,
    Act,
    Call,
    Event,
    Journal,
    Layer,
    Note,
    Part,
    Run,
    ToolUse,
    is_user_defined,
)

WIDTH, BAR = 80, 10
# A longer history is quoted at both ends only.
HEAD, TAIL = 10, 30
MAX_LOSSES = 4
ACTS = {
    Act.ANSWERED: "ответил сам, вместо модели: «{}»",
    Act.EDITED_ANSWER: "изменил ответ модели: «{}»",
    Act.WROTE_STATE: "записал в состояние: {}",
    Act.PAUSED: "прервал прогон и ждёт решения",
    Act.BLOCKED_TOOL: "не дал вызвать инструмент и ответил сам",
    Act.REPEATED_TOOL: "повторил вызов",
    Act.RETRIED_TOOL: "повторил вызов после {}",
    Act.CAUGHT_ERROR: "перехватил {} и ответил сам",
    Act.EDITED_CALL: "изменил вызов: {}",
    Act.EDITED_RESULT: "изменил результат",
}
RULES = {
    "forced_call": "вызов был обязателен",
    "tool_call": "инструмент выбран по словам вопроса",
    "schema": "схема заполнена словами из запроса",
    "tool_results": "повторён результат инструмента",
    "show_request": "вместо ответа по существу показан запрос",
}


class Report:
    def __init__(self, console: Console, journal: Journal) -> None:
        console.width = max(40, min(console.width, WIDTH))
        self._console, self._journal = console, journal
        authors = Authors()
        self._origins: dict[Call | Layer, RequestOrigin] = {}
        for run in journal.runs:
            for event in run.events:
                if isinstance(event, Call):
                    self._origins[event] = authors.of_call(event)
                elif isinstance(event, Layer):
                    self._origins[event] = authors.of_hook(run, event)
        self._secrets = MaskedValues([*authors.rewrites, *journal.rewrites])
        self._quoted: set[Part] = set()
        self._last_system: set[Part] = set()

    def show(self, error: BaseException | None = None) -> None:
        journal = self._journal
        if journal.runs:
            self._runs()
        else:
            self._say("\nВ этом процессе скрипт не обращался к модели через LangChain.", margin="")
        found = [set_up_mistake(error, journal), *mistakes(journal.runs)]
        for mistake in found + without_hooks(journal.agents):
            if mistake:
                self._say(f"ОШИБКА: {mistake.cause} {mistake.fix}", "red")
        self._unseen()

    def _runs(self) -> None:
        for number, run in enumerate(self._journal.runs, start=1):
            inside = f" (внутри: {run.inside})" if run.inside else ""
            self._run(run, f"ПРОГОН {number}{inside}")
        self._total()
        for observer, editor in early_observers(self._journal):
            note = f"ПОРЯДОК: {observer} ничего не меняет и стоит раньше, чем {editor}. "
            self._say(note + "Он видит запрос без этой правки: поставьте его после.", "yellow")

    def _run(self, run: Run, title: str) -> None:
        for heading, events in _sections(run):
            self._heading(title + heading)
            for event in events:
                self._event(event)
        sent = [call for call in run.calls if call.sent]
        if len(sent) > 1:
            self._say(f"за прогон токенов: ≈{sum(map(_tokens, sent))}", "bold")
        if run.error:
            self._stop(run)

    def _event(self, event: Event) -> None:
        match event:
            case Call():
                self._call(event)
            case Layer():
                self._hook(event)
            case ToolUse():
                self._tool(event)
            case Note():
                self._note(event)

    def _call(self, call: Call) -> None:
        if not call.sent:
            self._say("Защита от зацикливания остановила прогон до этого запроса.", "red")
            return
        origin, total = self._origins[call], _tokens(call)
        # «Тот же» is said only of a block that the previous call had.
        system = {authored.part for authored in origin.parts if authored.part.kind == SYSTEM}
        self._quoted -= system - self._last_system
        self._last_system = system
        system_messages = 0
        for group in self._groups(origin.parts):
            part, author, editors = group[0]
            if part.kind == SYSTEM and part.block == 1:
                system_messages += 1
            if editors:
                author += f", изменил {', '.join(dict.fromkeys(editors))}"
            name = one_line(self._label(group, system_messages))
            label = Text.assemble((name, "bold"), " ← ", (one_line(author), "cyan"))
            self._row(label, sum(authored.part.tokens for authored in group), total)
            if len(group) == 1:
                self._quote(part)
        self._settings(call)
        for layer in call.layers:
            for key, (old, new) in layer.changes.items():
                self._say(f"ИЗМЕНЕНО: {key}: {old} → {new}; изменил {layer.name}", "yellow")
        self._losses(origin)
        self._answer(call)

    def _groups(self, parts: list[AuthoredPart]) -> Iterator[list[AuthoredPart]]:
        """Put a long stretch of one author's messages in one row, if they need no quoting."""

        def stretch(item: tuple[int, AuthoredPart]) -> object:
            index, (part, author, editors) = item
            is_far = author == STATE and HEAD <= index < len(parts) - TAIL
            is_plain = part.kind not in (SYSTEM, TOOL) and (is_far or part in self._quoted)
            return (author, editors) if is_plain else index

        stretches = [[s for _, s in items] for _, items in groupby(enumerate(parts), stretch)]
        for group in stretches:
            if len(group) > 3:
                yield group
            else:
                yield from ([authored] for authored in group)

    def _label(self, group: list[AuthoredPart], system_messages: int) -> str:
        if len(group) > 1:
            are_above = all(authored.part in self._quoted for authored in group)
            return f"ещё сообщений: {len(group)}, {'они есть выше' if are_above else 'не показаны'}"
        part = group[0].part
        if part.kind == TOOL:
            return _name(part)
        name = part.kind
        if part.kind == SYSTEM and system_messages > 1:
            name = f"{SYSTEM} №{system_messages}, отдельное"
        if part.kind == SYSTEM and (system_messages == 1 or part.block > 1):
            name += f", блок {part.block}"
        if part.marks:
            name += f" [{', '.join(part.marks)}]"
        if part in self._quoted:
            name += ", тот же" if part.kind == SYSTEM else f" «{self._short(part.text, 16)}»"
        return name

    def _settings(self, call: Call) -> None:
        answer, line = call.answer, f"всего токенов: ≈{_tokens(call)}"
        if answer and answer.usage_metadata and "simulation" not in answer.response_metadata:
            line += f", по счёту провайдера {answer.usage_metadata['input_tokens']}"
        recorded = answer.response_metadata.get("recorded") if answer else None
        model = recorded["model"] if recorded else call.model  # a copy of an example names none
        settings = ", ".join([model, *(f"{k}={v}" for k, v in call.options.items())])
        self._say(f"{line}; {self._short(settings, 200)}")

    def _answer(self, call: Call) -> None:
        if call.error:
            self._say(f"ВЫЗОВ НЕ УДАЛСЯ: {type(call.error).__name__}", "red")
        if not call.answer:
            return
        if call.answer.text.strip() or not call.answer.tool_calls:
            self._say(f"ОТВЕТ: {self._short(call.answer.text) or 'пустой'}")
        for wanted in call.answer.tool_calls:
            self._say(
                f"ОТВЕТ: просит вызвать {wanted['name']}({self._short(as_json(wanted['args']))})"
            )
        if simulation := call.answer.response_metadata.get("simulation"):
            self._say(
                "; ".join([f"имитация: {RULES[simulation['rule']]}", *simulation["guessed"]]), "dim"
            )
        if recorded := call.answer.response_metadata.get("recorded"):
            self._say(f"ответ записан заранее: {recorded['model']}, {recorded['date']}", "dim")

    def _hook(self, layer: Layer) -> None:
        origin, told = self._origins[layer], []
        acts = Counter(("изменил" if s.editors else "добавил", s.part.kind) for s in origin.parts)
        for (verb, kind), count in acts.items():
            told.append(f"{verb} {kind} ({count})" if count > 1 else f"{verb} {kind}")
        if keys := [key for key in layer.changes if key != "jump_to"]:
            told.append(f"записал в состояние {', '.join(keys)}")
        _, target = layer.changes.get("jump_to", ("", "null"))
        if target != "null":
            told.append(f"перешёл к {target}")
        if told:
            self._say(f"{layer.name}.{layer.hook}: {'; '.join(told)}", "yellow")
        self._losses(origin)

    def _tool(self, use: ToolUse) -> None:
        self._say(f"ИНСТРУМЕНТ {use.name}({self._short(use.args)})", "bold")
        for note in use.notes:
            self._note(note, margin="    ")
        result = "результата нет" if use.result is None else self._short(use.result)
        self._say(result, margin="    → ")

    def _note(self, note: Note, margin: str = "  ") -> None:
        self._say(f"{note.by} {ACTS[note.act].format(self._short(note.detail))}", "yellow", margin)

    def _losses(self, origin: RequestOrigin) -> None:
        for name, author in origin.restated:
            line = f"ЗАМЕНА: {name} заменил промпт от {author}, а прежний текст повторил сам"
            self._say(line, "yellow")
        for by, group in groupby(origin.losses, lambda loss: loss.by):
            losses = list(group)
            for loss in losses[:MAX_LOSSES]:
                self._loss(loss)
            if len(losses) > MAX_LOSSES:
                self._say(f"ПОТЕРЯНО: {by} убрал ещё частей: {len(losses) - MAX_LOSSES}", "red")

    def _loss(self, loss: Loss) -> None:
        part = loss.authored.part
        if loss.marks:
            self._say(f"ПОТЕРЯНО: {loss.by} убрал {', '.join(loss.marks)} у {part.kind}", "red")
            return
        verb = "заменил" if loss.replaced else "убрал"
        origin = "из состояния" if loss.authored.author == STATE else f"от {loss.authored.author}"
        self._say(f"ПОТЕРЯНО: {loss.by} {verb} {_name(part)} {origin}", "red")
        self._quote(part)

    def _stop(self, run: Run) -> None:
        line = f"ПРОГОН ОСТАНОВЛЕН: {type(run.error).__name__}"
        if run.stop and run.stop.error is run.error:
            if run.stop.passed:
                line += f". Запрос прошёл: {' → '.join(layer.name for layer in run.stop.passed)}"
            line += f". Место сбоя: {run.stop.where}."
        self._say(line, "red")

    def _total(self) -> None:
        self._heading("ИТОГ: чей текст ушёл в модель")
        sent = [call for call in self._journal.calls if call.sent]
        shares: Counter[str] = Counter()
        for authored in (authored for call in sent for authored in self._origins[call].parts):
            shares[authored.author] += authored.part.tokens
        for author, tokens in shares.most_common():
            self._row(Text(one_line(author), "cyan"), tokens, shares.total())
        self._say(f"вызовов: {len(sent)}, входных токенов: ≈{shares.total()}", "bold")
        self._say("Токены оценены по длине текста; у провайдера счёт будет другим.", "dim")

    def _unseen(self) -> None:
        runs = self._journal.runs
        listed = [m.name for run in runs for m in run.agent.middleware if not is_user_defined(m)]
        active = {name for run in runs for name in _those_who_acted(run)}
        if silent := dict.fromkeys(name for name in listed if name not in active):
            note = "изменений в запросах и состоянии не видно, а что он делал внутри, неизвестно."
            self._say(f"{', '.join(silent)}: {note}", "dim")
        if any(not call.by_agent and not call.owner for call in self._journal.calls):
            self._say("У прямого вызова, мимо create_agent, авторы частей не видны.", "dim")
        if self._secrets.were_hidden:
            note = "замаскированное значение. Если оно стоит в запросе, модель его получила."
            self._say(f"{HIDDEN}: {note}", "dim")

    def _short(self, text: str, limit: int = 300) -> str:
        return one_line(self._secrets.hide(text), limit)

    def _quote(self, part: Part) -> None:
        if part.kind != TOOL and part not in self._quoted:
            self._say(part.text, margin="    │ ")
        self._quoted.add(part)

    def _say(self, text: str, style: str = "", margin: str = "  ") -> None:
        paragraph(self._console, self._secrets.hide(text), style, margin)

    def _row(self, label: Text, tokens: int, total: int) -> None:
        share = tokens / (total or 1)
        filled = max(round(share * BAR), 1) if tokens else 0
        figures = f" {share:4.0%} {f'≈{tokens}':>6}"
        bar = Text.assemble(("█" * filled, "green"), ("░" * (BAR - filled), "dim"), figures)
        room = self._console.width - len(bar) - 3
        *first, last = label.wrap(self._console, room)
        last.align("left", room)
        for line in [*first, Text.assemble(last, " ", bar)]:
            line.rstrip()
            self._console.print(Text.assemble("  ", line), soft_wrap=True)

    def _heading(self, title: str) -> None:
        self._console.print()
        self._say(f"── {one_line(title)} ".ljust(self._console.width, "─"), "bold", "")


def _sections(run: Run) -> list[tuple[str, list[Event]]]:
    """Give each call a heading. Under it go the hooks that led up to it, and what came after."""
    sections: list[tuple[str, list[Event]]] = [("", [])]
    step = 0
    for event in run.events:
        if isinstance(event, Call):
            if event.attempt == 1:
                step += 1
            above, hooks = sections[-1][1], list[Event]()
            while above and isinstance(above[-1], Layer) and above[-1].hook.startswith("before"):
                hooks.insert(0, above.pop())
            sections.append((f", ВЫЗОВ {step}{_about(event)}", hooks))
        sections[-1][1].append(event)
    return [(heading, events) for heading, events in sections if events] or sections


def _those_who_acted(run: Run) -> set[str]:
    layers = run.hooks + [layer for call in run.calls for layer in call.layers]
    names = {layer.name for layer in layers if layer.edits}
    names |= {
        middleware.name for middleware in run.agent.middleware if getattr(middleware, "tools", ())
    }
    if run.stop and run.stop.middleware:
        names.add(run.stop.middleware.name)
    for event in run.events:
        match event:
            case Call():
                names |= {event.owner, event.repeated_by}
            case ToolUse():
                names |= {note.by for note in event.notes}
            case Note():
                names.add(event.by)
    return names


def _about(call: Call) -> str:
    if not call.sent:
        return ": не отправлен"
    if call.attempt > 1:
        return f", попытка {call.attempt}: повторил {call.repeated_by}"
    return f": для себя, {call.owner}" if call.owner else ": что получила модель"


def _name(part: Part) -> str:
    return f"инструмент {one_line(part.text)}" if part.kind == TOOL else part.kind


def _tokens(call: Call) -> int:
    return sum(part.tokens for part in call.received)
