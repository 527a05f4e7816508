import pytest

from coursekit.offline.forms import COPIED
from tests.talk import ask, simulation, turns

EXAMPLES = {"сломался принтер": "техника;T1", "нужен отпуск": "кадры;K7"}


@pytest.mark.parametrize(
    "shape",
    ["{} → {}", "- {} -> {}", "Вопрос: {}\nОтвет: {}\n", "Вход: {}\nВыход: {}", "Q: {} A: {}"],
)
def test_examples_in_any_usual_form(shape):
    system = "Примеры:\n" + "\n".join(shape.format(*pair) for pair in EXAMPLES.items())
    assert ask(system, "когда мой отпуск").text == "кадры;K7"
    assert simulation(ask(system, "принтеры дымят")) == {
        "rule": "example",
        "ignored": ["Примеры:"],
        "guessed": [COPIED],
    }


def test_examples_as_message_pairs():
    pairs = turns(*(text for pair in EXAMPLES.items() for text in pair))
    assert ask("Сортируй.", "принтер дымит", *pairs).text == "техника;T1"
    labels = turns("фильм чудесный", "позитив", "еда ужасная", "негатив")
    assert ask("", "ужасный день", *labels).text == "негатив"


@pytest.mark.parametrize("talk", [["Ты тут?", "Да"], ["Тут?", "Да", "Спишь?", "Нет"]])
def test_talk_is_not_examples(talk):
    assert simulation(ask("Ты бот.", "Ты тут живёшь?", *turns(*talk)))["rule"] == "show_request"


@pytest.mark.parametrize(
    "system",
    [
        "Формат: отдел|этаж. Отделы: кадры, техника. Этаж зависит от отдела, уточните, пожалуйста.",
        "Верни <отдел>|<этаж>, где отдел это кадры или техника.",
    ],
)
def test_a_field_with_no_listed_values_gets_none(system):
    assert ask(system, "техника не работает").text == "техника|неизвестно"


@pytest.mark.parametrize(
    "table",
    [
        "Коды: кадры — K-7, техника — T-1.",
        "Этажи:\n- кадры: K-7\n- техника: T-1",
        "кадры -> K-7\nтехника -> T-1",
        "| кадры | K-7 |\n| техника | T-1 |",
    ],
)
def test_a_table_in_the_prompt_fills_the_form(table):
    system = f"Отвечайте так: отдел|этаж. Отделы: кадры, техника.\n{table}"
    assert ask(system, "сломалась техника").text == "техника|T-1"


def test_one_label_from_a_list():
    answer = ask("Ответь одним словом: спорт, музыка или кино.", "Люблю музыку")
    assert (answer.text, simulation(answer)["ignored"]) == ("музыка", [])


@pytest.mark.parametrize("listed", ["Цеха: литьё, сборка.", ""])
def test_each_field_is_filled_from_its_own_table(listed):
    system = (
        f"Ответ: строка вида цех|телефон|этаж. {listed} Этажи: литьё — 1, сборка — 5. "
        "Телефоны: литьё — Т-4, сборка — Т-9."
    )
    assert ask(system, "встало литьё").text == "литьё|Т-4|1"


def test_a_table_that_does_not_name_the_field_is_an_admitted_guess():
    answer = ask("Формат: цех|телефон. Цеха: литьё, сборка. Этажи: литьё — 1.", "встало литьё")
    assert "«телефон» заполнено из таблицы" in simulation(answer)["guessed"][-1]


def test_a_note_in_brackets_helps_to_choose():
    system = "Ответь одним словом: спорт (мяч, бег) или кино (фильм)."
    assert ask(system, "хороший фильм").text == "кино"


def test_a_note_in_brackets_breaks_a_tie_between_examples_and_nothing_more():
    system = "Отделы: техника (мышь, экран), кадры (премия).\n"
    system += "\n".join(f"{question} → {answer}" for question, answer in EXAMPLES.items())
    assert ask(system, "где премия").text == "кадры;K7"
    assert simulation(ask(system, "где премия"))["guessed"] == [COPIED]
    assert ask(system, "в отпуск без экрана и мыши").text == "кадры;K7"


@pytest.mark.parametrize("ticket", ["протекает крыша", "принтер ушёл в отпуск"])
def test_no_example_is_copied_unless_it_is_the_nearest(ticket, capsys):
    answer = ask("\n".join(f"{q} → {a}" for q, a in EXAMPLES.items()), ticket)
    assert answer.text == "неизвестно" and "ни один пример не ближе" in capsys.readouterr().err


def test_no_listed_value_is_taken_unless_the_question_names_it():
    system = "Отвечайте так: отдел|этаж. Отделы: кадры, техника. Этажи: нижний, верхний."
    assert ask(system, "техника горит").text == "техника|неизвестно"
    assert ask(system, "техника горит на верхнем").text == "техника|верхний"
