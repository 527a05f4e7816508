import functools
from pathlib import Path

import pytest

from coursekit.commands.grade.command import grade
from coursekit.commands.grade.judge import CHECKS
from coursekit.commands.grade.submissions import Submission
from coursekit.commands.grade.verdict import CHECK_IDS
from tests.coursekit.commands.grade.edits import (
    FATAL,
    FOR_REVIEW,
    SOLUTION,
    STILL_RIGHT,
    WRONG,
    edited,
)

RIGHT = [SOLUTION, *sorted(Path(__file__).with_name("right").glob("*.py"))]


@functools.cache
def verdicts():
    """One batch for all the tests, so that it runs on every core."""
    sources = {path: path.read_bytes() for path in RIGHT}
    sources |= {Path(name): edited(*edits).encode() for name, edits in STILL_RIGHT.items()}
    for name, (_, *edits) in (WRONG | FATAL).items():
        sources[Path(name)] = edited(*edits).encode()
    handed = [
        Submission("", path, lambda data=data: ({"a.py": data}, "a.py"))
        for path, data in sources.items()
    ]
    return {Path(row.file): row.verdict for row in grade(handed, timeout=30)}


@pytest.mark.parametrize("path", [*RIGHT, *map(Path, STILL_RIGHT)], ids=lambda path: path.stem)
def test_a_right_solution_passes(path):
    assert (verdicts()[path].fatal, verdicts()[path].faults) == (None, {})


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_solution_fails_what_it_breaks_and_nothing_else(name):
    verdict = verdicts()[Path(name)]
    assert (verdict.fatal, list(verdict.faults)) == (None, WRONG[name][0].split()), verdict


@pytest.mark.parametrize("name", FATAL)
def test_a_solution_that_does_not_finish_is_told_the_cause_and_the_line(name):
    expected, old, *_ = FATAL[name]
    line = edited().partition(old)[0].count("\n") + 1
    assert expected.replace("строке N", f"строке {line}") in str(verdicts()[Path(name)].fatal)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("override_discarded", "вызвал request.override"),
        ("appender_first_after_a_static_prompt", "всё заменил"),
        ("handler_twice", "вызвал handler дважды"),
        ("context_not_passed", "без контекста"),
    ],
)
def test_a_common_mistake_is_named_once(name, cause):
    first, *others = verdicts()[Path(name)].faults.values()
    assert str(first).count(cause) == 1 and not any(cause in str(fault) for fault in others)


def test_what_cannot_be_judged_is_for_review():
    statuses = {name: verdicts()[Path(name)].status for name in WRONG | FATAL}
    assert {name for name, status in statuses.items() if status != "failed"} == FOR_REVIEW


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("no_f_prefix", "буква f"),
        ("base_in_braces", "буква f"),
        ("all_in_braces", "буква f"),
        ("role_with_no_rights", "отличаются только именами"),
        ("base_left_in_system_prompt", "со статическим промптом"),
        ("not_a_dataclass", "@dataclass"),
        (
            "base_is_lost_and_another_sentence_is_shared",
            "не дошло: «Вы помощник команды; Отвечайте",
        ),
        ("no_rights_for_the_viewer", "нет своей строки"),
        ("typed_date", "Дата должна меняться сама"),
        ("date_in_a_wrong_format", "Сегодняшней даты тут нет. Нужна дата запуска, например 20"),
        ("usage_after_the_loop", "нет расхода прогона viewer"),
        ("type_typed_in", "берите его из пойманного исключения"),
        ("step_is_the_length", "«шаг 1», на втором «шаг 3»"),
        ("rights_swapped", "похоже, что права перепутаны"),
        (
            "step_never_grows",
            "не растёт на единицу. На первом шаге напечатано «шаг 1», на втором «шаг 1»",
        ),
        ("no_step_number", "Вывод второго шага начинается с «шаг»"),
        ("first_block_never", "только чтение.». Он не напечатан ни разу"),
        ("no_types", "напечатано так: «'Я проверочная имитация"),
        ("cut_short", "Напечатано: «AIMessage 'Я проверочная имитация и вызыв'», а нужны"),
        ("not_cut", "хвост.'». Это больше, чем первые 60"),
        ("rights_unclear", "viewer получает «Права пользователя: уровень один», а editor"),
        ("rights_unclear", "editor получает «Права пользователя: уровень два»"),
        ("config_key_misspelt", 'здесь: «config={"callback": [usage]},»'),
        ("one_handler", "для каждого прогона новый. Об этом exercises/7_usage.py"),
        ("misses_a_dropped_connection", "exercises/8_failure.py"),
        ("missing_else", "нет своей строки"),
        ("type_not_printed", "Вывод кончается так: «СБОЙ ПРОВАЙДЕРА: "),
        ("prompt_grows", ".!», а на шаге 2 уже «Проект: Портал заявок."),
        ("usage_after_the_loop", "она насчитала 257 токенов на входе и 49 на выходе"),
        ("usage_summed_by_hand", "UsageMetadataCallbackHandler не видел"),
    ],
)
def test_the_hint_fits_the_mistake(name, hint):
    assert hint in verdicts()[Path(name)].reason


def test_a_command_in_a_hint_works_as_typed(cli, script):
    command = str(verdicts()[Path("date_joined_as_a_string")].faults["C2"]).partition("python -m ")[
        2
    ]
    script(edited(), "a.py")
    assert command == "coursekit trace a.py" and cli(*command.split()[1:]).code == 0


def test_a_dropped_override_is_told_under_r3_though_r2_fails_first(cli, script):
    source = edited(*WRONG["override_discarded"][1:], *WRONG["same_rights"][1:])
    r2, r3 = cli("grade", script(source)).out.split("✗")[1:3]
    assert "override" not in r2 and r3.startswith(" R3") and "override" in r3


def test_the_gradebook_has_a_column_for_each_check():
    assert tuple(check.id for check in CHECKS) == CHECK_IDS
