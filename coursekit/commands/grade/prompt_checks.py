"""Checks of what a solution builds and sends. Each returns its fault, or None."""

import re
from dataclasses import is_dataclass

from langchain_core.messages import SystemMessage

from coursekit.base.text import one_line
from coursekit.commands.grade.attempt import sent_blocks, steps
from coursekit.commands.grade.context import OTHER_PROJECT, projects_of, role_of
from coursekit.commands.grade.experiments import (
    Work,
    anonymous,
    appended,
    dynamic_layers,
    other_editors,
    own_blocks,
    share_rules,
)
from coursekit.commands.grade.verdict import Fault
from coursekit.commands.grade.wording import has_date, has_today, letters, rights_fit
from coursekit.harness.journal import Run, system_blocks

ONE_ROLE = Fault("Прогон был только один, сравнивать не с чем.", "Ролей в задании две.")


def through_context(work: Work) -> Fault | None:
    for run in work.runs:
        schema = run.agent.context_schema
        if not is_dataclass(schema):
            seen = "Схема контекста не dataclass." if schema else "Агенту не дана схема контекста."
            return Fault(seen, "Посмотрите, что получает create_agent в примере 04.")
        if run.context is None:
            return Fault("Агент запущен без контекста.", "Схема только описывает данные запуска.")
        if not role_of(run.context) or not projects_of(run.context):
            return Fault(
                f"В контексте {one_line(repr(run.context), 100)}.",
                "Нужны два поля: роль (viewer или editor) и название проекта.",
            )
    return _role_from_elsewhere(work)


def dynamic_prompt(work: Work) -> Fault | None:
    if not all(map(dynamic_layers, work.runs)):
        return Fault("Среди middleware нет @dynamic_prompt.", "Вернитесь к примеру 04.")
    prompts = [system_blocks(dynamic_layers(run)[-1].after) for run in work.runs]
    if fault := _base_and_rights(work.runs, prompts):
        return fault
    if fault := _role_from_elsewhere(work):
        return fault
    viewer, editor = map(anonymous, work.runs, prompts)
    rights = rights_fit(viewer, editor) if role_of(work.runs[0].context) else True
    if rights is None:
        seen = "По словам промпта не понять, что viewer только читает, а editor может править."
        return Fault(seen, "Перечитайте строки о правах.", unsure=True)
    if not rights:
        return Fault("У viewer право править, а у editor только чтение.", "Проверьте условие.")
    return None


def appended_block(work: Work) -> Fault | None:
    for run in work.runs:
        blocks = appended(run)
        text = " ".join(blocks)
        if not other_editors(run):
            return Fault(
                "Никакая отдельная обёртка промпт не дополняет.", "Вернитесь к примеру 05."
            )
        if not blocks:
            return Fault(
                "Обёртка меняет промпт, но не добавляет к прежним блокам новый.",
                "Чем склейка строк отличается от списка блоков? Сравните с примером 05.",
            )
        if not all(block in "".join(sent_blocks(run)) for block in blocks):
            return Fault(
                "Блок дописан, но до модели не дошёл.",
                "Кто работает с запросом после вашей обёртки? Это покажет coursekit trace.",
            )
        seen, projects = f"Дописано: «{one_line(text, 100)}».", projects_of(run.context)
        is_unfilled = re.search(r"\{[^{}\"']*\}|\{[^{}]*(today|now)\(", text)
        no_prefix = "В скобки ничего не подставлено. Есть ли перед строкой буква f?"
        # A project's name may hold another year, or be a piece of the date.
        if not has_today(text) and not has_today(" ".join(anonymous(run, blocks))):
            tip = no_prefix if is_unfilled else "Дата должна меняться сама."
            return Fault(f"{seen} Сегодняшней даты тут нет.", tip)
        if projects and not any(letters(name) in letters(text) for name in projects):
            tip = no_prefix if is_unfilled else "Его название приходит с каждым запуском."
            return Fault(f"{seen} Проекта тут нет.", tip)
    return _typed_in(work)


def _typed_in(work: Work) -> Fault | None:
    """The block must follow the calendar and the context."""
    _, later = next(iter(work.failures.values()))
    calls = [call for call in later.journal.calls if call.by_agent]
    blocks = []
    for call in calls:  # as they are, and without a project's name, which may hold a year
        sent = system_blocks(call.received)
        blocks += sent + anonymous(call.run, sent)
    if calls and not any(has_date(block, work.other_day) for block in blocks):
        return Fault("В другой день дата в блоке осталась прежней.", "Дата должна меняться сама.")
    for run in work.swapped:
        renamed = OTHER_PROJECT in projects_of(run.context)
        if renamed and letters(OTHER_PROJECT) not in letters(" ".join(sent_blocks(run))):
            return Fault(
                "В контекст подставлен другой проект, а блок прежний.", "Откуда в нём имя?"
            )
    return None


def one_tool(work: Work) -> Fault | None:
    for run in work.runs:
        if (count := len(run.agent.tools)) != 1:
            return Fault(f"Инструментов у агента: {count}.", "Сравните с примером 02.")
    return None


def same_at_every_step(work: Work) -> Fault | None:
    for run in work.runs:
        for number, call in enumerate(steps(run), start=1):
            if system_blocks(call.received) != sent_blocks(run):
                return Fault(
                    f"На шаге {number} системное сообщение не такое, как на первом.",
                    "Не копится ли что-то между шагами, и нет ли в промпте счётчика или времени?",
                )
    return None


def base_comes_first(work: Work) -> Fault | None:
    if (count := min(len(sent_blocks(run)) for run in work.runs)) < 2:
        return Fault(
            f"Модель получила блоков: {count}.", "Куда делся блок, покажет coursekit trace."
        )
    firsts = [own_blocks(run)[:1] for run in work.runs]
    in_place = firsts == [sent_blocks(run)[:1] for run in work.runs]
    if not in_place or not share_rules(work.runs, firsts):
        return Fault(
            f"Первый блок: «{one_line(sent_blocks(work.runs[0])[0], 100)}».",
            "Где в нём правила, общие для обеих ролей?",
        )
    return None


def roles_differ(work: Work) -> Fault | None:
    return _base_and_rights(work.runs, [own_blocks(run) for run in work.runs])


def clean_state(work: Work) -> Fault | None:
    for run in work.runs:
        if any(isinstance(item, SystemMessage) for item in (run.state or {}).get("messages", ())):
            return Fault(
                "После прогона в состоянии лежит SystemMessage.",
                "Чем правка запроса отличается от правки состояния? Вернитесь к примеру 01.",
            )
    return None


def _base_and_rights(runs: list[Run], prompts: list[list[str]]) -> Fault | None:
    if len(runs) < 2:
        return ONE_ROLE
    shown = [f"«{one_line(' '.join(blocks), 100)}»" for blocks in prompts]
    if prompts[0] == prompts[1]:
        return Fault(
            f"У обеих ролей один промпт: {shown[0]}.", "Что в нём должно зависеть от роли?"
        )
    if not share_rules(runs, prompts):
        return Fault(
            f"Общих правил у ролей нет: {' и '.join(shown)}.",
            "Если вы их писали, вспомните, что в примере 04 стало со статическим промптом.",
        )
    return None


def _role_from_elsewhere(work: Work) -> Fault | None:
    """With the roles swapped in the context alone, each role must still get its own prompt."""
    if len(work.runs) == len(work.swapped) == 2 and role_of(work.runs[0].context):
        usual = [anonymous(run, own_blocks(run)) for run in work.runs]
        swapped = [anonymous(run, own_blocks(run)) for run in work.swapped]
        if usual[0] != usual[1] and usual == swapped[::-1]:
            return Fault(
                "В контекст подставлена другая роль, а права остались прежними.",
                "Откуда промпт на самом деле узнаёт роль?",
            )
    return None
