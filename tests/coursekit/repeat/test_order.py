from datetime import UTC, datetime

from langchain.messages import AIMessage

from coursekit.answers.file import RecordedAnswer
from coursekit.repeat import order


def flights(*times):
    """Answers that left and came at these seconds, with their turns."""
    answers = [
        RecordedAnswer(
            request="",
            asked="",
            at=datetime.fromtimestamp(came, UTC),
            seconds=came - left,
            message=AIMessage(""),
        )
        for left, came in times
    ]
    return order.Turns(answers), *answers


def is_held(turns, answer):
    return next(turns.pauses(answer), None) is not None


def test_requests_made_one_after_another_wait_for_nothing_in_any_order():
    turns, first, second, third = flights((0, 60), (59.999999, 120), (121, 180))
    for answer in (third, first, second):
        turns.ask(answer)
        assert not is_held(turns, answer)


def test_an_answer_does_not_overtake_one_that_is_held():
    turns, first, second, third = flights((0, 2), (1, 5), (3, 4))
    turns.ask(first)
    turns.ask(third)
    assert is_held(turns, first) and is_held(turns, third)
    turns.ask(second)
    list(turns.pauses(first))
    assert is_held(turns, second)


def test_a_script_that_no_longer_runs_side_by_side_waits_once(monkeypatch):
    monkeypatch.setattr(order, "PATIENCE", 0)
    turns, first, second, _ = flights((0, 0.03), (0.01, 0.04), (0.02, 0.05))
    turns.ask(first)
    assert list(turns.pauses(first))
    turns.ask(second)
    assert not is_held(turns, second)
