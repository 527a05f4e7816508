import re
import shutil
from importlib import metadata

import pytest

from coursekit.base.errors import ROOT
from coursekit.commands.doctor import command
from tests.server import KEY, calls_its_tool, completion


def findings(out):
    return dict(re.findall(r"^  (\S.*?) +(да|нет)$", out, re.MULTILINE))


def test_offline(cli):
    code, out, _ = cli("doctor")
    assert code == 0 and "имитируются" in out and "файл .env: не найден" in out


def test_only_the_versions_that_differ_are_listed(cli, monkeypatch):
    same = ("langchain", metadata.version("langchain"))
    monkeypatch.setattr(command, "_pins", lambda: [same])
    assert "версии пакетов совпадают с проверенными" in cli("doctor").out
    monkeypatch.setattr(command, "_pins", lambda: [same, ("openai", "0.1"), ("absent", "2")])
    listed = re.findall(r"(?m)^  (\S+) +\S+ +проверено на (\S+)$", cli("doctor").out)
    assert listed == [("openai", "0.1"), ("absent", "2")]


def test_a_capable_server_and_where_each_setting_came_from(cli, server, env_file, monkeypatch):
    path = env_file(f"MODEL_BASE_URL={server.url}\nOPENAI_API_KEY={KEY}")
    monkeypatch.setenv("MODEL_NAME", "m")
    code, out, err = cli("doctor")
    assert (code, err) == (0, "")
    assert list(findings(out).values()) == ["да"] * 6
    assert f"файл .env: {path}" in out and "m, из окружения" in out
    assert "*** (знаков: 21), из .env" in out and KEY[-6:] not in out
    assert [body["max_tokens"] for body in server.bodies] == [16, 16, 16, 256, 256]
    assert out.endswith("ИТОГ: примеры запустятся.\n")


def test_a_poor_server(cli, provider):
    def reply(body):
        if isinstance(body["messages"][0]["content"], list):
            return 422, {"error": "content must be a string"}
        return completion("1, " * 40, "length", usage=None, model="")

    provider.reply = reply
    code, out, err = cli("doctor")
    assert (code, err) == (0, "")
    assert list(findings(out).values()) == ["да"] + ["нет"] * 5
    assert "будут отличаться: 02, 03, 05." in out


def test_a_server_that_refuses_tools(cli, provider):
    provider.reply = lambda body: (400, "no tools") if "tools" in body else calls_its_tool(body)
    code, out, _ = cli("doctor")
    assert code == 1 and "нужны 02 и 03" in out


def test_a_bad_key(cli, provider):
    provider.reply = 401, {"error": {"message": KEY}}
    code, out, err = cli("doctor")
    assert code == 1 and "статус 401" in out and KEY not in out + err


def test_a_broken_env_file(cli, env_file):
    env_file(KEY)
    code, out, err = cli("doctor")
    assert code == 1 and "строку 1" in out and KEY not in out + err


def test_a_server_that_refuses_a_tools_result(cli, provider):
    provider.reply = lambda body: (400, "no") if len(body["messages"]) > 2 else calls_its_tool(body)
    assert cli("doctor").code == 1


@pytest.mark.parametrize("text", ["", "<think>Так, посмотрим"])
def test_a_model_that_thinks_the_limit_away(cli, provider, text):
    provider.reply = completion(text, "length")
    code, out, _ = cli("doctor")
    assert code == 1 and "увеличьте MODEL_MAX_TOKENS" in out


@pytest.fixture
def clone(tmp_path):
    for name in ("coursekit", "lesson_05"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("course_model.py", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


LESSONS_BUILDER = "import os\ndef build_model(**kwargs):\n    return os.environ['OPENAI_API_KEY']\n"


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("lesson_05/langchain.py", "", "назван как пакет langchain"),
        ("lesson_05/openai.py", "", "назван как пакет openai"),
        ("lesson_05/random.py", "", "назван как пакет random"),
        ("lesson_05/course_model.py", LESSONS_BUILDER, "git restore lesson_05/course_model.py"),
        ("lesson_05/04_dynamic_prompt.py", "1 / 0", "04_dynamic_prompt.py падает"),
        ("langchain/__init__.py", "__version__ = '0.3.27'", "установлена 0.3.27"),
    ],
)
def test_a_broken_clone(clone, script, python, name, source, expected):
    script(source, name)
    code, out, err = python("-m", "coursekit", "doctor", cwd=clone)
    assert code == 1 and expected in out and "Traceback" not in out + err


def test_no_packages_at_all(python):
    code, out, err = python("-S", "-m", "coursekit", "doctor")
    assert code == 1 and "нет пакета langchain" in out and "Traceback" not in out + err


def test_with_no_key_it_names_the_recorded_model_or_the_missing_file(cli, monkeypatch):
    out = cli("doctor").out
    assert "записанные ответы: модель " in out and "offline-simulated" not in out
    monkeypatch.setattr("coursekit.answers.file.BESIDE_SCRIPTS", "gone.json")
    assert "записанных ответов нет. Вернуть их: git restore" in cli("doctor").out


def test_a_model_that_refuses_any_system_message_fails_with_the_cause(cli, provider):
    refusal = 400, {"error": {"message": "Developer instruction is not enabled"}}
    provider.reply = lambda body: (
        refusal if body["messages"][0]["role"] == "system" else calls_its_tool(body)
    )
    code, out, _ = cli("doctor")
    assert code == 1 and "не принимает системное сообщение" in out and "not enabled" in out


def test_a_key_in_the_address_is_sent_and_never_shown(cli, provider, monkeypatch):
    monkeypatch.setenv("MODEL_BASE_URL", f"{provider.url}/?v=2&api-key=hush1234")
    provider.reply = 400, {"error": {"message": "what is hush1234"}}
    _, out, err = cli("doctor")
    assert provider.paths == ["/v1/chat/completions?v=2&api-key=hush1234"]
    assert "/v1/?***" in out and "hush" not in out + err


def test_a_server_that_lacks_a_flag_is_not_told_to_change_its_model(cli, provider):
    refusal = 400, {"error": {"message": "Set --enable-auto-tool-choice first"}}
    provider.reply = lambda body: refusal if body.get("tools") else completion()
    code, out, _ = cli("doctor")
    assert code == 1 and "перезапустите его" in out and "Смените" not in out
