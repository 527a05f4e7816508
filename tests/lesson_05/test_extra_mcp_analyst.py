import sys
from importlib.util import find_spec

import pytest

from coursekit.base.errors import ROOT


@pytest.mark.skipif(not find_spec("langchain_mcp_adapters"), reason="needs the mcp extra")
def test_output(python):
    code, out, _ = python(ROOT / "lesson_05" / "extra_mcp_analyst.py")
    assert code == 0 and out.startswith("ИНСТРУМЕНТЫ СЕРВЕРА: ['get_revenue', 'get_staff']\n")
    lines = [line.partition(" [имитация] ")[0] for line in out.splitlines()]
    assert lines[9:15] == [
        "ВОПРОС: А выручка в Перми?",
        "  сообщение 5: HumanMessage   'А выручка в Перми?'",
        "    стиль: 'Поясняйте каждую цифру.'",
        "  сообщение 7: ToolMessage    'Пермь: выручка 2.7 млн рублей.'",
        "    стиль: 'Отвечайте одним предложением.'",
        "  ответ: Пермь: выручка 2.7 млн рублей.",
    ]
    assert lines[-1] == "  ответ: Пермь: сотрудников 9."


def test_without_the_extra_it_is_skipped(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_mcp_adapters.client", None)
    code, _, err = cli("run", "extra_mcp_analyst")
    assert code == 0 and 'pip install ".[mcp]"' in err and "Пропущено: extra_mcp_analyst" in err
    code, out, _ = cli("diff", "--only", "extra_mcp_analyst")
    assert code == 0 and "1 skipped" in out
