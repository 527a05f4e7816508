"""Checks of how usage and a provider's failure are printed. Each returns its fault, or None."""

import re

from coursekit.base.errors import causes
from coursekit.commands.grade.context import ROLES, role_of
from coursekit.commands.grade.experiments import Solution, anonymous
from coursekit.commands.grade.trial import Trial, steps
from coursekit.commands.grade.verdict import Fault, quoted
from coursekit.commands.grade.wording import has_number

# What a script raises when it goes on as if it had an answer.
NO_ANSWER_ERRORS = (NameError, LookupError, TypeError, AttributeError, ArithmeticError)


def usage_of_each_run(solution: Solution) -> Fault | None:
    roles = {role_of(run.context) for run in solution.runs}
    if len(solution.runs) < len(ROLES):
        seen = f"Прогон был только для роли {roles.pop()}." if all(roles) else "Прогон был один."
        return Fault(seen, "Ролей в задании две.")
    questions = [_questions(solution, role_of(run.context)) for run in solution.runs]
    if not questions[0] & questions[1]:
        first, second = (quoted(min(asked)) for asked in questions)
        seen = f"Роли получили разные вопросы: {first} и {second}."
        return Fault(seen, "Сравнивать их можно только на одном.")
    for number, run in enumerate(solution.runs, start=1):
        answers = [call.answer for call in run.calls if call.answer]
        usages = [answer.usage_metadata for answer in answers if answer.usage_metadata]
        if not all(usage["input_tokens"] in solution.normal.metered for usage in usages):
            return Fault(
                "UsageMetadataCallbackHandler не видел запросов к модели, и расхода в нём нет. "
                + _lines_with_the_handler(solution.normal),
                'Агент получает его так: config={"callbacks": [обработчик]}.',
            )
        sent = sum(usage["input_tokens"] for usage in usages)
        total = sum(usage["total_tokens"] for usage in usages)
        if not any(has_number(solution.normal.output, count) for count in (sent, total)):
            if _share_a_handler(solution):
                return Fault(
                    "Один UsageMetadataCallbackHandler считал оба прогона, а он складывает всё, "
                    "что видел. Расхода каждого прогона по отдельности в выводе нет.",
                    "Создавайте для каждого прогона новый. Об этом exercises/7_usage.py.",
                )
            shown = re.findall(r"(?im)^.*(?:токен|token|расход|usage).*", solution.normal.output)
            printed = ", ".join(map(quoted, shown[:3])) or "ничего"
            return Fault(
                f"В выводе нет расхода прогона {role_of(run.context) or number}. Вместо вашей "
                f"модели отвечала проверочная, и за него она насчитала {sent} токенов на входе "
                f"и {total - sent} на выходе. О расходе напечатано: {printed}.",
                "Нужен расход каждого из двух прогонов, и только его собственный.",
            )
    return None


def _share_a_handler(solution: Solution) -> bool:
    firsts = [steps(run)[0].answer for run in solution.runs]
    counts = [
        item.usage_metadata["input_tokens"] for item in firsts if item and item.usage_metadata
    ]
    return len({id(solution.normal.metered.get(count)) for count in counts}) == 1


def _lines_with_the_handler(normal: Trial) -> str:
    source = normal.script.read_text(encoding="utf-8", errors="replace")
    made = re.search(r"(\w+) *= *UsageMetadataCallbackHandler\(.*", source)
    lines = re.findall(rf"(?m)^.*\b{made[1]}\b.*", source[made.end() :]) if made else []
    return f"В коде он стоит здесь: {', '.join(map(quoted, lines[:2]))}." if lines else ""


def _questions(solution: Solution, role: str | None) -> set[str]:
    runs = [run for run in solution.normal.finished if role_of(run.context) == role]
    asked = [[p.text for p in steps(run)[0].received if p.kind == "HumanMessage"] for run in runs]
    return {" ".join(anonymous(run, texts[-1:])) for run, texts in zip(runs, asked, strict=True)}


def provider_failure(solution: Solution) -> Fault | None:
    for what, (error, failed) in solution.failures.items():
        kind, crash = type(error), failed.outcome.error
        if crash and not isinstance(crash, SystemExit):
            seen = f"Сбой «{what}» уронил скрипт. {failed.described(crash)}"
            if crash is error:
                return Fault(seen, "Ловите любой сбой провайдера. Об этом exercises/8_failure.py.")
            is_sure = isinstance(crash, NO_ANSWER_ERRORS) or error in causes(crash)
            return Fault(seen, "Что выполняется после перехвата, когда ответа нет?", not is_sure)
        if not failed.journal.calls:
            return Fault("При повторном запуске скрипт не обратился к модели.", unsure=True)
        if not any(item.__name__ in failed.output for item in (kind, *kind.__bases__)):
            last = failed.output.strip().rpartition("\n")[2]
            return Fault(
                f"При сбое «{what}» не напечатан тип исключения, {kind.__name__}. "
                f"Вывод кончается так: {quoted(last)}.",
                "Нужно имя класса. У разных сбоев оно разное, берите его из пойманного исключения.",
            )
    return None
