"""Checks of what a solution builds and sends. Each returns its fault, or None."""

import re
from dataclasses import is_dataclass
from itertools import zip_longest

from langchain_core.messages import SystemMessage

from coursekit.base.text import one_line
from coursekit.commands.grade.context import OTHER_PROJECT, projects_of, role_of
from coursekit.commands.grade.experiments import (
    Solution,
    anonymous,
    appended,
    dynamic_layers,
    other_editors,
    own_blocks,
    share_rules,
)
from coursekit.commands.grade.slips import has_unfilled_braces
from coursekit.commands.grade.trial import sent_blocks, steps, wrappers
from coursekit.commands.grade.verdict import Fault, quoted
from coursekit.commands.grade.wording import (
    clauses,
    has_date,
    has_today,
    lacks_own_line,
    letters,
    own_clauses,
    rights_fit,
)
from coursekit.observe.diagnosis import NO_CONTEXT
from coursekit.observe.journal import Run, system_blocks

ONE_ROLE = Fault("Прогон был только один, сравнивать не с чем.", "Ролей в задании две.")
NO_PREFIX = "В скобки ничего не подставлено. Есть ли перед строкой буква f?"


def through_context(solution: Solution) -> Fault | None:
    for run in solution.runs:
        schema = run.agent.context_schema
        if not schema:
            tip = "Посмотрите, что получает create_agent в примере 04."
            return Fault("Агенту не дана схема контекста.", tip)
        if not is_dataclass(schema):
            return Fault("Схема контекста не dataclass.", "Нужен класс с декоратором @dataclass.")
        if run.context is None:
            return Fault("Агент запущен без контекста.", NO_CONTEXT.fix)
        if not role_of(run.context) or not projects_of(run.context):
            return Fault(
                f"В контексте {one_line(repr(run.context), 100)}.",
                "Нужны два поля: роль (viewer или editor) и название проекта.",
            )
    return _role_from_elsewhere(solution)


def dynamic_prompt(solution: Solution) -> Fault | None:
    if not all(map(dynamic_layers, solution.runs)):
        return Fault("Среди middleware нет @dynamic_prompt.", "Вернитесь к примеру 04.")
    prompts = [system_blocks(dynamic_layers(run)[-1].after) for run in solution.runs]
    return (
        _base_and_rights(solution, prompts)
        or _role_from_elsewhere(solution)
        or _lost_rules(solution, prompts)
        or _doubtful_rights(solution, prompts)
    )


def _lost_rules(solution: Solution, prompts: list[list[str]]) -> Fault | None:
    """Any sentence that the roles share passes for the base rules, so look for the real ones."""
    for run, blocks in zip(solution.runs, prompts, strict=True):
        sent = letters(" ".join(sent_blocks(run)))
        static = system_blocks(wrappers(run)[0].before)
        if lost := [clause for clause in clauses(static) if letters(clause) not in sent]:
            seen = f"Из system_prompt до модели не дошло: {quoted('; '.join(lost), 300)}."
            tip = "@dynamic_prompt заменяет его целиком. Если это ваши базовые правила, перенесите "
            return Fault(seen, f"{tip}их в @dynamic_prompt, а иначе удалите system_prompt.", True)
        if _is_unfilled(solution, blocks):
            return Fault(f"Модель получает {quoted(' '.join(blocks), 300)}.", NO_PREFIX, True)
    return None


def _is_unfilled(solution: Solution, blocks: list[str]) -> bool:
    return has_unfilled_braces(" ".join(blocks), solution.normal.script.read_bytes())


def _doubtful_rights(solution: Solution, prompts: list[list[str]]) -> Fault | None:
    viewer, editor = map(anonymous, solution.runs, prompts)
    if viewer == editor:
        seen = f"Промпты ролей отличаются только именами: {quoted(' '.join(prompts[0]), 300)}."
        return Fault(seen, "Где в промпте сказано, что каждой роли можно делать?", True)
    if lacks_own_line(viewer, editor):
        viewers, editors = (quoted(" ".join(blocks), 300) for blocks in prompts)
        seen = f"У одной из ролей нет своей строки: viewer получает {viewers}, а editor {editors}."
        return Fault(seen, "Не достались ли одной роли и чужие права? Не пропущен ли else?", True)
    rights = rights_fit(viewer, editor) if role_of(solution.runs[0].context) else True
    if rights:
        return None
    viewers, editors = (quoted("; ".join(own), 300) for own in own_clauses(*prompts))
    seen = f"viewer получает {viewers}, а editor получает {editors}."
    doubt = "По словам похоже, что права перепутаны." if rights is False else "Слова не распознаны."
    wanted = "Если viewer только читает, а editor может править, пункт выполнен."
    return Fault(seen, f"{doubt} {wanted}", unsure=True)


def appended_block(solution: Solution) -> Fault | None:
    for run in solution.runs:
        blocks = appended(run)
        text = " ".join(blocks)
        if not other_editors(run):
            return Fault(
                f"Никакая отдельная обёртка промпт не дополняет. {_sent(run)}",
                "Вернитесь к примеру 05.",
            )
        if not blocks:
            return Fault(
                f"Обёртка меняет промпт, но не добавляет к прежним блокам новый. {_sent(run)}",
                "Нужен список, в котором есть все прежние блоки и один новый, как в примере 05.",
            )
        if not all(block in "".join(sent_blocks(run)) for block in blocks):
            return Fault(
                f"Блок {quoted(text)} дописан, но до модели не дошёл.",
                f"Кто работает с запросом после вашей обёртки? {solution.normal.trace_advice}",
            )
        seen, projects = f"Дописано: {quoted(text)}.", projects_of(run.context)
        is_unfilled = re.search(r"\{[^{}\"']*\}|\{[^{}]*(today|now)\(", text)
        # A project's name may hold another year, or be a piece of the date.
        forms = text, " ".join(anonymous(run, blocks))
        if not any(has_today(form, solution.normal.began) for form in forms):
            tip = NO_PREFIX if is_unfilled else f"Нужна дата запуска, например {solution.day}."
            return Fault(f"{seen} Сегодняшней даты тут нет.", tip)
        if projects and not any(letters(name) in letters(text) for name in projects):
            tip = NO_PREFIX if is_unfilled else f"Нужен проект из контекста: {projects[0]}."
            return Fault(f"{seen} Проекта тут нет.", tip)
    return _typed_in(solution)


def _typed_in(solution: Solution) -> Fault | None:
    """Return a fault if the block does not follow the calendar and the context."""
    _, later = next(iter(solution.failures.values()))
    calls = [call for call in later.journal.calls if call.by_agent]
    blocks = []
    for call in calls:  # as they are, and without a project's name, which may hold a year
        sent = system_blocks(call.received)
        blocks += sent + anonymous(call.run, sent)
    if calls and not any(has_date(block, solution.other_day) for block in blocks):
        block = " ".join(appended(solution.runs[0]))
        seen = f"В другой день, {solution.other_day}, дата в блоке не стала новой: {quoted(block)}."
        return Fault(seen, "Дата должна меняться сама.")
    for run in solution.swapped:
        renamed = OTHER_PROJECT in projects_of(run.context)
        if renamed and letters(OTHER_PROJECT) not in letters(" ".join(sent_blocks(run))):
            seen = f"В контекст подставлен проект {quoted(OTHER_PROJECT)}, а в промпте его нет."
            return Fault(f"{seen} {_sent(run)}", "Откуда блок берёт название проекта?")
    return None


def one_tool(solution: Solution) -> Fault | None:
    for run in solution.runs:
        if (count := len(run.agent.tools)) != 1:
            return Fault(f"Инструментов у агента: {count}.", "Сравните с примером 02.")
    return None


def same_at_every_step(solution: Solution) -> Fault | None:
    for run in solution.runs:
        for number, call in enumerate(steps(run), start=1):
            pairs = zip_longest(sent_blocks(run), system_blocks(call.received))
            if changed := [(first, later) for first, later in pairs if first != later]:
                first, later = (quoted(block or "", 300) for block in changed[0])
                return Fault(
                    f"На шаге 1 в промпте стоит {first}, а на шаге {number} уже {later}.",
                    "Нужен один и тот же текст на всех шагах. Откуда берётся разница?",
                )
    return None


def base_comes_first(solution: Solution) -> Fault | None:
    for run in solution.runs:
        if len(sent_blocks(run)) < 2:
            return Fault(_sent(run), f"Блоков нужно хотя бы два. {solution.normal.trace_advice}")
    firsts = [own_blocks(run)[:1] for run in solution.runs]
    in_place = firsts == [sent_blocks(run)[:1] for run in solution.runs]
    if not in_place or not share_rules(solution.runs, firsts):
        shown = " и ".join(dict.fromkeys(quoted(sent_blocks(run)[0]) for run in solution.runs))
        return Fault(f"Первый блок: {shown}.", "Где в нём правила, общие для обеих ролей?")
    return None


def roles_differ(solution: Solution) -> Fault | None:
    return _base_and_rights(solution, [own_blocks(run) for run in solution.runs])


def clean_state(solution: Solution) -> Fault | None:
    for run in solution.runs:
        messages = (run.state or {}).get("messages", ())
        if kept := [item for item in messages if isinstance(item, SystemMessage)]:
            return Fault(
                f"После прогона в состоянии лежит SystemMessage: {quoted(kept[0].text)}.",
                "Чем правка запроса отличается от правки состояния? Вернитесь к примеру 01.",
            )
    return None


def _sent(run: Run) -> str:
    blocks = sent_blocks(run)
    listed = " ".join(quoted(block, 200) for block in blocks[:4])
    return f"Системных блоков в запросе: {len(blocks)}. {listed}".strip()


def _base_and_rights(solution: Solution, prompts: list[list[str]]) -> Fault | None:
    if len(solution.runs) < 2:
        return ONE_ROLE
    shown = [quoted(" ".join(blocks)) for blocks in prompts]
    if prompts[0] == prompts[1]:
        seen = f"У обеих ролей один промпт: {shown[0]}."
        tip = "Выбирается ли строка о правах по роли, и доходит ли она до модели?"
    elif not share_rules(solution.runs, prompts):
        seen = f"Общих правил у ролей нет: {' и '.join(shown)}."
        tip = "Базовые правила нужны в промпте каждой роли."
        if solution.runs[0].agent.system_prompt:
            tip += " Вспомните, что в примере 04 стало со статическим промптом."
    else:
        return None
    return Fault(seen, NO_PREFIX if _is_unfilled(solution, prompts[0] + prompts[1]) else tip)


def _role_from_elsewhere(solution: Solution) -> Fault | None:
    """Return a fault if the rights stay as they were when the context's role is swapped."""
    if len(solution.runs) == len(solution.swapped) == 2 and role_of(solution.runs[0].context):
        usual = [anonymous(run, own_blocks(run)) for run in solution.runs]
        swapped = [anonymous(run, own_blocks(run)) for run in solution.swapped]
        if usual[0] != usual[1] and usual == swapped[::-1]:
            return Fault(
                "В контекст подставлена другая роль, а права остались прежними.",
                "Откуда промпт на самом деле узнаёт роль?",
            )
    return None
