"""Checks of what a solution prints. Each returns its fault, or None."""

import re
from collections import Counter

from coursekit.base.errors import causes
from coursekit.base.text import one_line
from coursekit.commands.grade.attempt import Attempt, sent_blocks, steps, wrappers
from coursekit.commands.grade.context import ROLES, role_of
from coursekit.commands.grade.experiments import Work, anonymous
from coursekit.commands.grade.fake_model import HEAD, TAIL
from coursekit.commands.grade.verdict import Fault
from coursekit.commands.grade.wording import clauses, counts_steps, has_number, has_today
from coursekit.harness.journal import SYSTEM

# How a message's type may be written.
TYPES = {
    "HumanMessage": r"human|user|пользовател|человек",
    "AIMessage": r"\bai\b|aimessage|assistant|модел|ассистент",
    "ToolMessage": r"tool|инструмент",
}
# What a script raises when it goes on as if it had an answer.
NO_ANSWER_ERRORS = (NameError, LookupError, TypeError, AttributeError, ArithmeticError)
NO_OBSERVER = Fault(
    "Нет обёртки, которая только смотрит на запрос и не меняет его.", "Вернитесь к примеру 02."
)


def observer(work: Work) -> Fault | None:
    if not work.observers:
        return NO_OBSERVER
    for run in work.runs:
        if (last := wrappers(run)[-1]).edits:
            return Fault(
                f"Последним запрос получает {last.name}, и он его меняет.",
                "Видит ли тогда наблюдатель то же, что и модель?",
            )
    if seen := _left_out(work.normal):
        return Fault(seen, "Сверьте вывод наблюдателя с условием, пункт за пунктом.")
    if error := work.new_error(work.without_prompt()):
        return Fault(
            f"Без системного сообщения наблюдатель падает: {error}.",
            "Что лежит в запросе на месте промпта, если промпта нет?",
        )
    return None


def _left_out(normal: Attempt) -> str:
    """Name the first thing that the observer should have printed and did not."""
    calls = [call for run in normal.runs for call in steps(run)]
    parts = Counter(part for call in calls for part in call.received)
    kinds = Counter(part.kind for part in parts.elements())
    for part, times in parts.items():
        if part.kind in (SYSTEM, "HumanMessage") and normal.times_printed(part.text) < times:
            return f"Не на каждом шаге напечатано: «{one_line(part.text, 60)}»."
    for kind, pattern in TYPES.items():
        if len(re.findall(pattern, normal.output, re.IGNORECASE)) < kinds[kind]:
            return f"Не у каждого сообщения напечатан тип: не хватает {kind}."
    if all(len(steps(run)) == 1 for run in normal.runs):
        return ""
    # By count, since the script may also print the whole state after a run.
    heads = normal.times_printed(HEAD, None)
    if not heads:
        return "У длинного сообщения модели не видно первых 60 знаков."
    if heads <= normal.times_printed(TAIL):
        return "У длинного сообщения модели напечатано больше 60 знаков."
    # A report that is kept and printed later cannot be cut into steps, so there it is not judged.
    # Nor is it where two runs print at once.
    if normal.journal.overlapping:
        return ""
    as_it_goes = sum(bool(piece.strip()) for piece in normal.pieces) >= len(calls)
    return "Не видно номера шага." if as_it_goes and not counts_steps(normal.pieces) else ""


def usage_of_each_run(work: Work) -> Fault | None:
    roles = {role_of(run.context) for run in work.runs}
    if len(work.runs) < len(ROLES):
        seen = f"Прогон был только для роли {roles.pop()}." if all(roles) else "Прогон был один."
        return Fault(seen, "Ролей в задании две.")
    questions = [_questions(work, role_of(run.context)) for run in work.runs]
    if not questions[0] & questions[1]:
        first, second = (one_line(min(asked), 60) for asked in questions)
        seen = f"Роли получили разные вопросы: «{first}» и «{second}»."
        return Fault(seen, "Сравнивать их можно только на одном.")
    for run in work.runs:
        answers = [call.answer for call in run.calls if call.answer]
        usages = [answer.usage_metadata for answer in answers if answer.usage_metadata]
        if not all(usage["input_tokens"] in work.normal.metered for usage in usages):
            return Fault(
                "UsageMetadataCallbackHandler не видел запросов к модели.",
                "Лишний именованный аргумент invoke пропускает молча. Сравните с примером 03.",
            )
        sent = sum(usage["input_tokens"] for usage in usages)
        total = sum(usage["total_tokens"] for usage in usages)
        if not any(has_number(work.normal.output, number) for number in (sent, total)):
            return Fault(
                f"Один из прогонов стоил {total} (на входе {sent}), а таких чисел в выводе нет. "
                "Их дала проверочная модель, поэтому в вашем запуске числа другие.",
                "Что именно суммирует обработчик, и с какого момента?",
            )
    return None


def _questions(work: Work, role: str | None) -> set[str]:
    runs = [run for run in work.normal.finished if role_of(run.context) == role]
    asked = [[p.text for p in steps(run)[0].received if p.kind == "HumanMessage"] for run in runs]
    return {" ".join(anonymous(run, texts[-1:])) for run, texts in zip(runs, asked, strict=True)}


def provider_failure(work: Work) -> Fault | None:
    for what, (error, failed) in work.failures.items():
        kind, crash = type(error), failed.outcome.error
        if crash and not isinstance(crash, SystemExit):
            seen = f"Сбой «{what}» уронил скрипт с {type(crash).__name__}."
            if crash is error:
                return Fault(seen, "Какой общий предок у всех сбоев провайдера?")
            is_sure = isinstance(crash, NO_ANSWER_ERRORS) or error in causes(crash)
            return Fault(seen, "Что выполняется после перехвата, когда ответа нет?", not is_sure)
        if not failed.journal.calls:
            return Fault("При повторном запуске скрипт не обратился к модели.", unsure=True)
        if not any(item.__name__ in failed.output for item in (kind, *kind.__bases__)):
            return Fault(
                f"При сбое «{what}» не напечатан тип исключения, {kind.__name__}.",
                "Текст исключения и его тип не одно и то же.",
            )
    return None


def observer_first(work: Work) -> Fault | None:
    if not work.observers:
        return NO_OBSERVER
    moved = work.observer_first
    if error := work.new_error(moved):
        return Fault(
            f"В начале списка наблюдатель падает: {error}.",
            "Какой промпт лежит в запросе, пока его не тронул ни один middleware?",
        )
    prompts = [clauses(sent_blocks(run)) for run in work.runs]
    for clause in (clause for prompt in prompts for clause in prompt):
        is_rights = not all(clause in prompt for prompt in prompts)
        # By count, since the script may print the same words for other reasons.
        before, after = (item.times_printed(clause, None) for item in (work.normal, moved))
        if (is_rights or has_today(clause)) and after >= before > 1:
            return Fault(
                f"И в начале списка напечатано: «{one_line(clause, 60)}».",
                "Наблюдатель показывает сам запрос или свою догадку о нём?",
            )
    return None
