import pytest

from coursekit.base.secrets import hide_secrets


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
    assert hide_secrets(line) == line
    monkeypatch.setenv("SERVICE_LOGIN", value)
    monkeypatch.setattr("os.path.lexists", lambda _: False)
    assert "***" in hide_secrets(line)
