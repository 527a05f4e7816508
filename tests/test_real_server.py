"""Opt-in: set COURSE_TEST_URL and COURSE_TEST_MODEL to a server on this computer."""

import os

import pytest

URL, MODEL = os.environ.get("COURSE_TEST_URL"), os.environ.get("COURSE_TEST_MODEL", "")
pytestmark = pytest.mark.skipif(not URL, reason="COURSE_TEST_URL is not set")


@pytest.fixture(autouse=True)
def settings(isolated, monkeypatch):
    monkeypatch.setenv("MODEL_BASE_URL", URL)
    monkeypatch.setenv("MODEL_NAME", MODEL)
    monkeypatch.setenv("MODEL_MAX_TOKENS", "48")


def test_doctor(cli):
    code, out, _ = cli("doctor")
    assert code == 0, out


def test_the_trace_has_the_servers_own_count(cli):
    code, out, _ = cli("trace", "02")
    assert code == 0 and "по счёту провайдера" in out and "имитация" not in out
