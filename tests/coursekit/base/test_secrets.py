import pytest

from coursekit.base.secrets import hide_secrets, remember_secrets


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HOMEPATH", r"\Users\student"),
        ("USERDOMAIN_ROAMINGPROFILE", "CLASSROOM-PC"),
        ("LOGONSERVER", r"\\CLASSROOM-PC"),
    ],
)
def test_what_windows_sets_for_every_user_is_no_secret(monkeypatch, name, value):
    line = r"C:\Users\student\урок.md, \\CLASSROOM-PC\lessons"
    monkeypatch.setenv(name, value)
    monkeypatch.setenv("SERVICE_LOGIN", value)
    remember_secrets([name.encode()])
    assert hide_secrets(line) == line
    remember_secrets([b"os.environ['SERVICE_LOGIN']"])
    assert "***" in hide_secrets(line)


def test_an_ordinary_variable_is_no_secret(monkeypatch):
    monkeypatch.setenv("POSTGRES_USER", "postgres")
    monkeypatch.setenv("LANGSMITH_PROJECT", "langchain")
    assert hide_secrets("postgres и langchain") == "postgres и langchain"


def test_a_password_in_an_address_is_hidden_as_a_header_too(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://ivan:pa%40ss@proxy")
    assert hide_secrets("Basic aXZhbjpwYUBzcw==, pa@ss") == "Basic ***, ***"


@pytest.mark.parametrize(
    ("name", "value", "hidden"),
    [
        ("HTTPS_PROXY", "ivan:word@proxy:3128", "user, *** и administrator"),
        ("HTTPS_PROXY", "http://user@proxy", "user, word и administrator"),
        ("MODEL_BASE_URL", "http://administrator@host/v1", "user, word и ***"),
        ("DOCKER_HOST", "ssh://administrator@box", "user, word и administrator"),
        ("DB_PASSWORD", "word", "user, word и administrator"),
    ],
)
def test_what_counts_where_the_script_names_nothing(monkeypatch, name, value, hidden):
    monkeypatch.setenv(name, value)
    assert hide_secrets("user, word и administrator") == hidden
