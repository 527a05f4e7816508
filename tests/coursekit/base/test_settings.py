import os
import random
import string
import sys

import dotenv
import pytest
from course_model import build_model, gateway_kwargs

from coursekit.base.errors import ROOT
from coursekit.base.settings import Settings, load_settings
from coursekit.offline.model import OfflineModel
from tests.server import KEY

URL = "https://gateway.example/v1"
CLEAN = f"# Мой шлюз\nMODEL_NAME=qwen3:0.6b\nMODEL_BASE_URL={URL}\nOPENAI_API_KEY={KEY}\n"
EXPECTED = Settings("qwen3:0.6b", URL, KEY)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("cp1251"),
        CLEAN.replace("\nM", "\nexport M"),
        CLEAN.replace("=", " = ").replace("\n", " \u00a0\n"),
        CLEAN.replace(KEY, f'" {KEY}\n"'),
        CLEAN.replace(KEY, f"«{KEY}»"),
        CLEAN.replace(URL, f"'{URL}/'"),
        CLEAN.replace(URL, f"{URL}/chat/completions/ # из документации"),
    ],
)
def test_a_file_as_people_save_it(env_file, content, capsys):
    env_file(content)
    assert load_settings() == EXPECTED
    assert capsys.readouterr().err == ""


def test_any_key_survives_any_encoding(env_file):
    rng = random.Random(5)
    for _ in range(60):
        key = "".join(
            rng.choices(string.ascii_letters + string.digits + "-_", k=rng.randint(8, 99))
        )
        comment = rng.choice(["", "# я\n", "# Ключ от шлюза, не удалять\n"])
        encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1251"])
        env_file(f"{comment}MODEL_NAME=m\nOPENAI_API_KEY={key}".encode(encoding))
        assert load_settings().api_key == key


def test_the_example_file_is_offline_and_each_variant_in_it_loads(env_file):
    text = (ROOT / ".env.example").read_text(encoding="utf-8")
    env_file(text)
    assert isinstance(build_model(), OfflineModel) and gateway_kwargs() == {}
    variants = [part for part in text.split("\n\n") if "MODEL_NAME=" in part]
    assert len(variants) == 8
    for variant in variants:
        env_file(variant.replace("\n# ", "\n").replace("вставьте-ключ", KEY))
        assert build_model().openai_api_base == gateway_kwargs()["base_url"]
        assert (build_model().profile or {}).get("status") != "deprecated"
        thinks = "deepseek" in variant or "gemini" in variant
        assert build_model(max_tokens=256).max_tokens > 256 or not thinks


def test_another_projects_file_above_does_not_stop_a_run(env_file, tmp_path, monkeypatch):
    env_file("DEBUG\nnot a line")
    (tmp_path / "clone").mkdir()
    monkeypatch.chdir(tmp_path / "clone")
    assert isinstance(build_model(), OfflineModel)


def test_offline_wins_over_an_address_a_name_and_a_broken_file(env_file, monkeypatch):
    env_file(CLEAN.replace("qwen3:0.6b", "offline"))
    assert isinstance(build_model("gpt-4.1"), OfflineModel) and gateway_kwargs() == {}
    env_file("not a line")
    monkeypatch.setenv("MODEL_NAME", "offline")
    assert isinstance(build_model(), OfflineModel)


def test_search_order(env_file, script, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", [str(script("", "clone/lesson/mine.py"))])
    places = ["clone/lesson", "work/here", "work", "clone"]
    files = [env_file(f"MODEL_NAME={place}", f"{place}/.env") for place in places]
    monkeypatch.chdir(tmp_path / "work" / "here")
    for place, file in zip(places, files, strict=True):
        assert load_settings().name == place
        file.unlink()


def test_the_environment_wins_with_one_line(env_file, monkeypatch, capsys):
    env_file(CLEAN)
    monkeypatch.setenv("MODEL_NAME", " other\n")
    assert load_settings().name == load_settings().name == "other"
    assert capsys.readouterr().err == "Внимание: MODEL_NAME берётся из окружения, а не из .env.\n"


@pytest.mark.parametrize(("line", "sent"), [(f"OPENAI_API_KEY={KEY}", KEY), ("", "no-key")])
def test_the_shells_key_never_goes_to_the_files_address(
    env_file, server, monkeypatch, capsys, line, sent
):
    env_file(f"MODEL_NAME=m\nMODEL_BASE_URL={server.url}\n{line}")
    monkeypatch.setenv("OPENAI_API_KEY", "shell-secret")
    build_model().invoke("?")
    assert server.keys == [sent]
    (warning,) = capsys.readouterr().err.splitlines()
    assert "OPENAI_API_KEY" in warning and "shell-secret" not in warning


def test_importing_course_model_exports_the_file(env_file, cli, script):
    env_file("ANTHROPIC_API_KEY=abc")
    path = script(
        "import importlib, os, course_model\n"
        "importlib.reload(course_model)\n"
        "print(os.environ['ANTHROPIC_API_KEY'])"
    )
    assert cli("run", path).out == "abc\n"


@pytest.mark.parametrize("loaded_by_the_script", [False, True])
def test_an_edited_file_is_picked_up_as_in_a_notebook(
    env_file, monkeypatch, capsys, loaded_by_the_script
):
    monkeypatch.setenv("MINE", "shell")
    path = env_file(CLEAN + "OTHER=1\nGONE=1\nMINE=file")
    if loaded_by_the_script:
        dotenv.load_dotenv(path)
    assert build_model().model_name == "qwen3:0.6b"
    env_file(CLEAN.replace("qwen3:0.6b", "second") + "OTHER=2")
    assert build_model().model_name == "second"
    assert [os.getenv(name) for name in ("OTHER", "GONE", "MINE")] == ["2", None, "shell"]
    assert capsys.readouterr().err == ""
    path.unlink()
    assert isinstance(build_model(), OfflineModel) and "OPENAI_API_KEY" not in os.environ


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"MODEL_BASE_URL={URL}\nOPENAI_API_KEY={KEY}", "имя модели MODEL_NAME нет"),
        (f"MODEL_NAME=m\nMODEL_BASE_URL={URL}", "gateway.example нужен ключ"),
        ("MODEL_NAME=gpt-4.1", "api.openai.com нужен ключ"),
        (CLEAN.replace("https://", ""), "начните его с https://"),
        (CLEAN.replace(URL, "http://localhost:PORT/v1"), "MODEL_BASE_URL не похож на адрес"),
        (CLEAN.replace(URL, KEY), "MODEL_BASE_URL не похож на адрес"),
        (CLEAN.replace(KEY, f"{KEY}с"), "в OPENAI_API_KEY есть русские буквы"),
        (f'MODEL_NAME=m\n\n\nOPENAI_API_KEY="{KEY}', "строку 4"),
        (f"MODEL_NAME=m\n{KEY}", "строку 2"),
        ("$env:MODEL_NAME='m'", "строку 1"),
        ("MODEL_NAME=qwen3:0.6b", "по имени не понять"),
        ("MODEL_NAME=upstage:solar", "pip install langchain-upstage"),
        (CLEAN + "MODEL_MAX_TOKENS=много", "MODEL_MAX_TOKENS не подходит"),
        (CLEAN + "MODEL_MAX_CALLS=0", "MODEL_MAX_CALLS не подходит"),
        (CLEAN + "MODEL_TIMEOUT=inf", "MODEL_TIMEOUT не подходит"),
    ],
)
def test_a_wrong_setting_is_explained(cli, env_file, content, expected):
    env_file(content)
    code, out, err = cli("run", "01")
    assert (code, out) == (1, "")
    assert expected in err and "Что сделать: " in err
    assert "Traceback" not in err and KEY not in err


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (".env.txt", CLEAN, "переименуйте его в .env"),
        (".env", f"OPENAI_API_KEY={KEY}", "нет MODEL_NAME"),
        (".env", "model_name=m", "не опечатка"),
        (".env", "MODEL_NAME=m\nMODEL_NAME=offline", "не один раз"),
    ],
)
def test_a_doubtful_file_gets_one_warning(cli, env_file, name, content, expected):
    env_file(content, name)
    code, _, err = cli("run", "01")
    assert code == 0 and err.count(expected) == 1 and KEY not in err


def test_a_script_that_reads_the_models_name_itself_is_told_what_to_set(cli, script):
    code, _, err = cli("run", script("import os\nos.environ['MODEL_NAME']"))
    assert code == 1 and "MODEL_NAME=offline" in err and "Traceback" not in err
