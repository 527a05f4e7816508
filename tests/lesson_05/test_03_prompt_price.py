import re

import pytest

from tests.server import completion


def test_the_long_prompt_is_sent_at_both_steps(example, received):
    lines = example("03")
    assert lines[:3] == ["КОРОТКИЙ ПРОМПТ", "  длина промпта: 30 знаков", "  шагов: 2"]
    assert lines[4:8] == ["", "ПОДРОБНЫЙ ПРОМПТ", "  длина промпта: 1078 знаков", "  шагов: 2"]
    assert [len(request[0][1]) for request in received] == [30, 30, 1078, 1078]
    short, long = (int(re.search(r"вход (\d+)", lines[index])[1]) for index in (3, 8))
    assert long - short == pytest.approx(2 * (1078 - 30) / 3, abs=2)
    assert re.search(r"выход \d+", lines[3])[0] == re.search(r"выход \d+", lines[8])[0]


def test_each_run_is_priced_alone(example, provider):
    lines = example("03")
    assert lines[3] == lines[8] == "  test-model: вход 2000, выход 10, $0.000306"


@pytest.mark.parametrize(
    ("fields", "missing"), [({"usage": None}, "расход токенов"), ({"model": ""}, "имя модели")]
)
def test_says_what_the_provider_left_out(example, provider, fields, missing):
    provider.reply = completion(**fields)
    assert example("03")[3] == f"  цена неизвестна: провайдер не сообщил {missing}"
