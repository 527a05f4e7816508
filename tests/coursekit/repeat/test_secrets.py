"""Whatever a listing does to a key before printing it, it reaches neither lesson nor screen."""

import random

import pytest

from tests.coursekit.repeat.lesson import ANSWERS, LESSON, OPENING, edit, output
from tests.server import completion, tool_call

IMPORTS = "import base64, codecs, json, textwrap, urllib.parse\n"
CHANGES = [
    "urllib.parse.urlencode(dict(k={}))",
    "json.dumps({})",
    "ascii({})",
    "base64.b64encode({}.encode()).decode()",
    "{}.encode().hex()",
    "codecs.encode({}, 'rot13')",
    "str(int.from_bytes({}.encode()[:12]))",
    "{}.upper()",
    "{}[::-1]",
    "{}[2:]",
    "{}[:14]",
    "' '.join(textwrap.wrap({}, 7))",
    "'\\n'.join(textwrap.wrap({}, 9))",
    "'-'.join({})",
]
FRAMES = [
    "print('ключ', {})",
    "print(dict(key={}, n=1))",
    "print('ушло', round(time.time() - began, 3), 'с, код', {})",
]


def pieces(text, size=6):
    found = {text[start : start + size] for start in range(len(text) - size + 1)}
    return {piece for piece in found if any(map(str.isalnum, piece))}  # not only quotes


def record_on_screen(cli, script, code):
    listing = f"{OPENING}{IMPORTS}began = time.time()\n{code}"
    script(f"Пример a.py\n{listing}\n# Вывод:\n\n", LESSON.name)
    code, out, err = cli("diff", "--listings", "--record", "--update", LESSON)
    stored = ANSWERS.read_text("utf-8") if ANSWERS.exists() else ""
    return code, out + err + LESSON.read_text("utf-8") + stored


@pytest.mark.parametrize("seed", range(3))
def test_no_form_of_a_key_is_written_or_shown(cli, script, provider, monkeypatch, seed):
    chance, names = random.Random(seed), {}
    key = "".join(chance.choices("ЖЩЮЯqzxwQZXW+/=", k=24))
    monkeypatch.setenv("SERVICE_TOKEN", key)
    exec(IMPORTS, names)
    lines, secret, public = ["key = os.environ['SERVICE_TOKEN']"], set(), set()
    for _ in range(40):
        value = "key"
        for change in chance.choices(CHANGES, k=chance.randint(1, 3)):
            value = change.format(value)
        lines.append(chance.choice(FRAMES).format(value))
        secret |= pieces(eval(value, names | {"key": key}))
        public |= pieces(eval(value, names | {"key": "***"}))  # what a replay prints
    code, everything = record_on_screen(cli, script, "\n".join(lines))
    assert code == 0 and len(secret - public) > 300
    assert [piece for piece in secret - public if piece in everything] == []


def test_nor_does_a_crash_show_one(cli, script, provider, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "qzxwQZXW12")
    code = "raise ValueError('нет доступа: ' + os.environ['SERVICE_TOKEN'][::-1])"
    code, everything = record_on_screen(cli, script, code)
    assert code == 1 and "ValueError: нет доступа: […]" in everything and "WXZQ" not in everything


def test_nor_does_a_providers_variable_that_the_script_does_not_name(record, monkeypatch):
    monkeypatch.setenv("GIGACHAT_AUTH_DATA", "qzxwQZXW12")
    row = record("print('есть', [os.environ[n] for n in os.environ if n.startswith('GIGA')])")
    assert (row["status"], output()) == ("match", ["есть [[…]]"])


def test_a_key_of_two_lines_in_a_question_is_not_in_the_recording(record, monkeypatch):
    monkeypatch.setenv("SIGNER", "qzxwQZXW\nTUlJRXZR")
    assert record("model.invoke('Вот ' + os.environ['SIGNER'])")["status"] == "match"
    assert '"asked": "Вот ***"' in ANSWERS.read_text("utf-8")


@pytest.mark.parametrize("opening", ["", "# DB_PASSWORD\n"])
def test_a_password_that_is_an_ordinary_word_breaks_no_call(record, provider, monkeypatch, opening):
    monkeypatch.setenv("DB_PASSWORD", "name")
    provider.reply = tool_call("find", '{"city": "Тула"}')
    row = record(f"{opening}print(model.invoke('?').tool_calls[0]['args'])")
    assert (row["status"], output()) == ("match", ["{'city': 'Тула'}"])


def test_what_the_script_was_not_given_hides_no_word(record, provider, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", "ssh://user@box")
    monkeypatch.setenv("DATABASE_URL", "postgres://postgres:postgres@db/shop")
    monkeypatch.setenv("DB_PASSWORD", "name")
    provider.reply = completion("Use postgres for a user name")
    record("print(model.invoke('?').text)")
    assert output() == ["Use postgres for a user name"]


def test_a_duration_beside_a_secret_takes_no_figure_from_it(record, check, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "12345678")
    record(
        "began, code = time.time(), os.environ['SERVICE_TOKEN'].encode().hex()\n"
        "print(code)\nprint('итог')\nprint(int(time.time() - began))\nprint('ещё')\n"
        "print('ушло', int(time.time() - began), 'с, код', code)"
    )
    assert output() == ["[…]", "итог", "[…]", "ещё", "ушло […] с, код […]"]
    assert check()["status"] == "match"


@pytest.mark.parametrize("read", ["dotenv.dotenv_values(path)['{}']", "own(path)['{}']"])
def test_a_env_file_that_is_read_by_its_path_has_no_secret_in_a_replay(record, check, script, read):
    path = script("# OLD=QZXWqzxw99\nMODEL_NAME=tiny\nSIGNER=qzxwQZXW12\n", "elsewhere/.env")
    row = record(
        f"import dotenv, pathlib\npath = pathlib.Path({str(path)!r})\n"
        "def own(path): return dict(line.split('=') for line in path.read_text().splitlines())\n"
        f"print('ключ', {read.format('SIGNER')}[:6], 'модель', {read.format('MODEL_NAME')})\n"
        "print(open(path).read()[:12])\n"
        "path = pathlib.Path('.env'); path.write_text('SIGNER=my-own-value')\n"
        f"print({read.format('SIGNER')})"
    )
    assert output() == ["ключ […] модель tiny", "[…]", "my-own-value"]
    assert row["status"] == check()["status"] == "match"


def test_a_key_that_a_client_gets_from_a_file_is_a_secret(record, check, provider, script):
    script("qzxwQZXW12\n", "token.txt")
    provider.reply = completion("Ваш ключ qzxwQZXW12")
    record(
        "key = open('token.txt').read().strip()\n"
        "print(build_model(api_key=key).invoke('?').text)\n"
        "print('весь', key)\nprint('часть', key[:6])"
    )
    assert output() == ["Ваш ключ ***", "весь ***", "часть […]"]
    edit("'весь'", "'целиком'")
    edit("# Вывод:", "print('хвост', key[6:])\n# Вывод:")
    assert check("--update")["actual"] == ["целиком ***", "хвост ****"]
    assert output()[1] == "весь ***"
    assert "qzxw" not in ANSWERS.read_text("utf-8")


def test_one_that_is_typed_in_the_script_is_not(record, provider):
    provider.reply = completion("Пишите lm-studio")
    record("print(build_model(api_key='lm-studio').invoke('?').text)")
    assert output() == ["Пишите lm-studio"]
