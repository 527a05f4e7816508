"""What counts in a request. A stored hash must never change, so each format has one written out."""

import pytest
from langchain.messages import AIMessage, AIMessageChunk, HumanMessage, SystemMessage, ToolMessage

from coursekit.answers.difference import Difference, RequestPart
from coursekit.answers.file import ScriptAnswers
from coursekit.answers.fingerprint import Fingerprint
from coursekit.answers.older_formats import index_of
from coursekit.base.request import Request

FIELDS = {"title": {"type": "string", "description": "Имя,\n  кратко", "default": "а"}}
SCHEMA = {"type": "object", "properties": FIELDS, "required": [], "anyOf": [{"title": "Т"}]}
TOOL = {"name": "find", "description": "Найти.\n  Быстро.", "parameters": SCHEMA}
TALK = [
    SystemMessage([{"type": "text", "text": "Раз", "id": "1"}, {"type": "text", "text": "два"}]),
    HumanMessage("Где 2026-01-01?", id="2"),
    AIMessage(
        [{"type": "text", "text": "Ищу"}],
        tool_calls=[{"name": "find", "args": {"a": 1}, "id": "3"}],
    ),
    ToolMessage("Тут", tool_call_id="3"),
    AIMessageChunk("Вот"),
]
OPTIONS = {"tools": [TOOL], "tool_choice": "find", "response_format": {"schema": SCHEMA}}


def recording(number):
    return ScriptAnswers(format=number, model="m", recorded_at="2026-01-01T00:00Z")


def fingerprint(messages=TALK, **options):
    return Fingerprint(Request(messages, OPTIONS | options))


def test_stored_hashes_stay_as_they_are():
    own = fingerprint(temperature=1.0, stop=["."], timeout=5, rate_limiter=object())
    assert index_of(recording(1))._key(own) == "6105988733563744b1c9eddb"
    assert own.request == "6738f5fb60378eee932b27ac"
    assert own.prefix_hashes[0] == "abfde12e1ebc2b6ca655ddf5"
    assert index_of(recording(3))._options(own) == {
        "option temperature": "080a9ed428559ef602668b4c",
        "option stop": "23ca943540d38fc159656e63",
    }


def test_a_renamed_text_counts_as_the_other_and_is_shown_as_it_is():
    later = [TALK[0], HumanMessage("Где 2027-02-02?"), *TALK[2:]]
    own = Fingerprint(Request(later, OPTIONS), {"2027-02-02": "2026-01-01"})
    assert own.request == fingerprint().request != fingerprint(later).request
    assert own.difference("message", set()) == Difference(
        RequestPart.MESSAGE, "2", "Где 2027-02-02?"
    )


@pytest.mark.parametrize("option", ["tool_choice", "response_format"])
def test_either_half_of_the_form_counts_alone(option):
    with_it, without = (Fingerprint(Request(TALK, o)) for o in ({option: OPTIONS[option]}, {}))
    assert with_it.differing(without.parts) == ["form"]


def test_differences_come_in_the_order_of_a_request():
    old, new = fingerprint(top_p=0.5), fingerprint([HumanMessage("?")], tools=[], tool_choice=None)
    names = ["system", "message", "tools", "form"]
    assert new.differing(old.parts) == names
    assert fingerprint(top_p=0.9).differing(old.parts) == []


def test_other_spellings_are_the_same_request():
    def with_variant(text):
        return fingerprint(response_format={"schema": {**SCHEMA, "anyOf": [{"description": text}]}})

    assert with_variant("Раз,\n    два").request == with_variant("Раз,\nдва").request
    assert fingerprint(max_completion_tokens=5).options("m") == fingerprint(max_tokens=5).options(
        "m"
    )


def test_how_each_part_reads():
    own = fingerprint(top_p=0.5)
    own.options("m")
    assert own.difference("system", set()) == Difference(RequestPart.SYSTEM, "", "Раз два")
    assert own.difference("option top_p", set()) == Difference(RequestPart.OPTION, "top_p", "0.5")
    assert own.difference("tool gone", set()) == Difference(RequestPart.TOOL, "gone", "")
    assert own.difference("tools", set()) == Difference(RequestPart.TOOL_LIST, "", '["find"]')
    call = own.difference("message", set(own.prefix_hashes[:1]))
    assert call.name == "3" and call.now.startswith("Ищу {") and '"name": "find"' in call.now
    long = fingerprint([SystemMessage("я" * 9000)], stop="ю" * 9000)
    long.options("m")
    assert {len(long.difference(name, set()).now) for name in ("system", "option stop")} == {1500}


def test_the_hashes_of_a_body_stay_as_they_are():
    body = {"tools": [TOOL], "timeout": 1.5, "stop": None}
    assert Fingerprint(Request(TALK, {}), body=body).fields() == {
        "field tools": "1517929fe94639797f10aa06",
        "field timeout": "f631f85ac97c9aa04448a5cf",
    }
