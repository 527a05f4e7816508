"""Reads a student's prompts and output, in whatever language and format they chose."""

import re
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise, product

MONTHS_RU = ("янв", "фев", "мар", "апр", "ма[йя]", "июн", "июл", "авг", "сен", "окт", "ноя", "дек")
MONTHS_EN = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
READ_ONLY = (
    r"(?<!не )(?<!not )(только\W+(для |на )?(чт|чит|просм|смотр)|only (read|view))|read.only"
)
EDITING = r"редакт|прав[иьк]т|правк|менят|меняй|измен|запис|удал|созда|edit|writ|modif|chang|delet"
READING = r"чита|чтен|смотр|read|view|look"
NEGATION = r"\b(не|нет|нельзя|без|no|not|never|cannot)\b|n't|запрещ|forbid"
STEP = r"шаг|step|вызов|call|итерац"
# A long text may be printed cut, so only this many of its first letters are looked for.
OPENING = 25


def letters(text: str) -> str:
    """Drop what `repr`, JSON, `pprint` and wrapping do to a text."""
    text = re.sub(r"\\u([0-9a-f]{4})", lambda found: chr(int(found[1], 16)), text)
    return re.sub(r"\\[nrt]|\\x..|\\U.{8}|[\W_]", "", text).lower()


def clauses(blocks: list[str]) -> list[str]:
    parts = re.split(r"[.!?;,](?:\s+|$)|\n", "\n".join(blocks))
    return [part.strip() for part in parts if letters(part)]


def has_today(text: str, now: datetime) -> bool:
    """Tell whether the text has that moment's date, here, in UTC or in Moscow."""
    utc = now.astimezone(UTC)
    return any(has_date(text, moment.date()) for moment in (now, utc, utc + timedelta(hours=3)))


def has_date(text: str, day: date) -> bool:
    d, m = f"0?{day.day}", f"0?{day.month}"
    name = rf"(?:{MONTHS_RU[day.month - 1]}|{MONTHS_EN[day.month - 1]})[^\W\d]*"
    forms = (
        rf"{d}[./ -]+{m}|{m}[./, -]+{d}|{day:%Y%m%d}"
        rf"|{d}(?:-?[^\W\d]{{1,2}})?\W+(?:of )?{name}|{name}\W+{d}"
    )
    years = re.findall(r"(?<!\d)20\d\d(?!\d)", text)
    found = re.search(rf"(?<!\d)(?:{forms})(?!\d)", text, re.IGNORECASE)
    return bool(found) and (not years or str(day.year) in years)


def own_clauses(viewer: list[str], editor: list[str]) -> list[list[str]]:
    """Return what each role's prompt says that the other's does not."""
    shared = set(clauses(viewer)) & set(clauses(editor))
    return [[item for item in clauses(own) if item not in shared] for own in (viewer, editor)]


def lacks_own_line(viewer: list[str], editor: list[str]) -> bool:
    """Tell whether one role gets all that the other does, as after a missing `else`."""
    first, second = (
        re.split(r"[.!?](?:\s+|$)|\n", "\n".join(own).lower()) for own in (viewer, editor)
    )
    viewers = " ".join(sentence for sentence in first if sentence not in second)
    editors = " ".join(sentence for sentence in second if sentence not in first)
    shorter, longer = sorted((letters(viewers), letters(editors)), key=len)
    if all(own_clauses(viewer, editor)) and not longer.startswith(shorter):
        return False
    # «Права: чтение» is a line of its own if the editor's only goes on with the list: «и запись».
    # «Только чтение» is not, and nor are base rules that happen to speak of reading.
    is_continued = re.match(rf"{re.escape(viewers)} ?(,|/|и |and )", editors)
    is_limited = re.search(f"{READ_ONLY}|{EDITING}", viewers)
    return not (is_continued and re.search(READING, viewers) and not is_limited)


def rights_fit(viewer: list[str], editor: list[str]) -> bool | None:
    """Tell whether the roles' own lines give the right rights; None if the words do not show."""
    match [_grants_editing(own) for own in own_clauses(viewer, editor)]:
        case [True, False]:
            return False
        case [False, True] | [False, None] | [None, True]:
            return True
    return None


def _grants_editing(lines: list[str]) -> bool | None:
    """Tell whether the lines allow editing; None if they both allow and forbid, or do neither."""
    lines = [re.sub(r"редактор\w*|editor|\bправ(а|о|ами)?\b", "", line.lower()) for line in lines]
    lines = [re.sub(r"не только чит|not only read", "edit", line) for line in lines]
    about = [line for line in lines if re.search(EDITING, line)]
    # «Нельзя менять, удалять и создавать» is one refusal.
    refused = any(re.search(NEGATION, line) for line in about)
    restricts = refused or any(re.search(READ_ONLY, line) for line in lines)
    grants = bool(about) and not re.search(NEGATION, about[0])
    if not restricts and not grants:
        return False if any(re.search(READING, line) for line in lines) else None
    return None if restricts and grants else grants


def has_number(output: str, number: int) -> bool:
    digits = f"{number:,}".replace(",", r"[,_\s]?")
    return bool(re.search(rf"(?<!\d){digits}(?!\d)", output))


def counts_steps(pieces: list[str]) -> bool:
    """Tell whether a labelled number goes up by one from step to step: «шаг 1», then «шаг 2»."""
    # A log's clock goes up too, and at some moments of the day it would hide the step.
    pieces = [re.sub(r"\d+(?:[-:./]\d+){2,}(?:,\d+)?", "", piece) for piece in pieces]
    numbers = [
        Counter((word, int(n)) for word, n in re.findall(r"([^\W\d]*)[^\w\n]*(\d{1,9})", piece))
        for piece in pieces
    ]
    for before, after in pairwise(numbers):
        for (word, old), (new_word, new) in product(before - after, after - before):
            if new_word == word and new == old + 1:
                return True
    return False
