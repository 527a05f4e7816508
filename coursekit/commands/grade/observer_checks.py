"""Checks of what the observer prints. Each returns its fault, or None."""

import re
from collections import Counter

from coursekit.commands.grade.experiments import Solution
from coursekit.commands.grade.fake_model import HEAD, PREAMBLE, TAIL
from coursekit.commands.grade.trial import Trial, sent_blocks, steps, wrappers
from coursekit.commands.grade.verdict import Fault, quoted
from coursekit.commands.grade.wording import STEP, clauses, counts_steps, has_today
from coursekit.observe.journal import SYSTEM, Part

# How a message's type may be written.
TYPES = {
    "HumanMessage": r"human|user|пользовател|человек",
    "AIMessage": r"\bai\b|aimessage|assistant|модел|ассистент",
    "ToolMessage": r"tool|инструмент",
}
# Letters that are enough to find a text which is printed cut short.
GLIMPSE = 8
NO_OBSERVER = Fault(
    "Нет обёртки, которая только смотрит на запрос и не меняет его.", "Вернитесь к примеру 02."
)


def observer(solution: Solution) -> Fault | None:
    if not solution.observers:
        return NO_OBSERVER
    for run in solution.runs:
        if (last := wrappers(run)[-1]).edits:
            order = ", ".join(layer.name for layer in wrappers(run))
            return Fault(
                f"Обёртки идут так: {order}. Последним стоит {last.name}, и он меняет запрос.",
                "Видит ли тогда наблюдатель то же, что и модель?",
            )
    normal = solution.normal
    sent = Counter(part for run in normal.runs for call in steps(run) for part in call.received)
    fault = _text_left_out(normal, sent) or _type_left_out(normal, sent)
    if not fault and any(len(steps(run)) > 1 for run in normal.runs):
        fault = _wrongly_cut(normal) or _step_not_counted(normal)
    if fault:
        return fault
    if error := solution.new_error(solution.without_prompt()):
        return Fault(
            f"Без системного сообщения наблюдатель падает. {error}",
            "Что лежит в запросе на месте промпта, если промпта нет?",
        )
    return None


def _text_left_out(normal: Trial, sent: Counter[Part]) -> Fault | None:
    for part, times in sent.items():
        printed = normal.times_printed(part.text)
        if part.kind not in (SYSTEM, "HumanMessage") or printed >= times:
            continue
        if part.kind == SYSTEM:
            what, tip = (
                f"системный блок {part.block}",
                "На каждом шаге нужны все блоки, целиком или по 60 знаков.",
            )
        else:
            what, tip = "вопрос", "Печатайте на каждом шаге все сообщения из request.messages."
        seen = f"Модель получила {what}: {quoted(part.text)}."
        if printed:
            return Fault(
                f"{seen} Он был в {times} запросах, а напечатан только в {printed} из них.", tip
            )
        if normal.times_printed(part.text, GLIMPSE):
            return Fault(f"{seen} В выводе есть только самое его начало.", tip)
        return Fault(f"{seen} Он не напечатан ни разу.", tip)
    return None


def _type_left_out(normal: Trial, sent: Counter[Part]) -> Fault | None:
    for kind, pattern in TYPES.items():
        parts = [part for part in sent.elements() if part.kind == kind]
        if len(re.findall(pattern, normal.output, re.IGNORECASE)) >= len(parts):
            continue
        seen = f"В запросах были сообщения {kind}, а этот тип напечатан не у каждого."
        lines = normal.lines_with(parts[0].text, GLIMPSE)
        if untyped := [line for line in lines if not re.search(pattern, line, re.IGNORECASE)]:
            seen += f" Одно из них напечатано так: {quoted(untyped[0])}."
        return Fault(seen, "У каждого сообщения из request.messages нужны и тип, и начало текста.")
    return None


def _wrongly_cut(normal: Trial) -> Fault | None:
    # By count, since the script may also print the whole state after a run.
    heads = normal.times_printed(HEAD, None)
    if heads > normal.times_printed(TAIL):
        return None
    seen = f"Проверочная модель, вызывая инструмент, сказала: {quoted(PREAMBLE)}."
    lines = normal.lines_with(PREAMBLE, GLIMPSE)
    shown = f"Напечатано: {quoted(lines[0], 160)}" if lines else "Этого текста в выводе нет"
    tip = "В вашем запуске сообщения могут быть короче. Проверьте на вопросе длиннее 60 знаков."
    if heads:
        return Fault(f"{seen} {shown}. Это больше, чем первые 60 знаков.", tip)
    return Fault(f"{seen} {shown}, а нужны первые 60 знаков.", tip)


def _step_not_counted(normal: Trial) -> Fault | None:
    # Steps are told apart by when a line was printed. That fails if the observer prints its report
    # after the run, or if both roles run at once, so those pass.
    printing = [piece for piece in normal.pieces if piece.strip()]
    as_it_goes = len(printing) >= sum(len(steps(run)) for run in normal.runs)
    if normal.journal.overlapping or not as_it_goes or counts_steps(normal.pieces):
        return None
    numbered = rf"(?im)^.*\b(?:{STEP})[^\W\d_]*[ :#№=]*\d.*"
    first, second = (re.search(numbered, piece) for piece in printing[:2])
    if first and second:
        return Fault(
            f"Номер шага не растёт на единицу. На первом шаге напечатано {quoted(first[0])}, "
            f"на втором {quoted(second[0])}.",
            "Нужны номера 1, 2 и так далее. Как считает шаги пример 02?",
        )
    opening = printing[1].strip().splitlines()[0]
    return Fault(
        f"Не видно растущего номера шага. Вывод второго шага начинается с {quoted(opening)}.",
        "Печатайте перед каждым запросом его номер, как в примере 02.",
    )


def observer_first(solution: Solution) -> Fault | None:
    if not solution.observers:
        return NO_OBSERVER
    moved = solution.observer_first
    if error := solution.new_error(moved):
        return Fault(
            f"В начале списка наблюдатель падает. {error}",
            "Какой промпт лежит в запросе, пока его не тронул ни один middleware?",
        )
    prompts = [clauses(sent_blocks(run)) for run in solution.runs]
    every_clause = [clause for prompt in prompts for clause in prompt]
    for clause in every_clause:
        is_rights = not all(clause in prompt for prompt in prompts)
        # By count, since the script may print the same words for other reasons.
        before, after = (item.times_printed(clause, None) for item in (solution.normal, moved))
        if (is_rights or has_today(clause, moved.began)) and after >= before > 1:
            return Fault(
                f"И в начале списка напечатано: {quoted(clause)}.",
                "Наблюдатель показывает сам запрос или свою догадку о нём?",
            )
    return None
