"""Random weeks of hand-ins: no attempt vanishes, and no mark is final against the teacher."""

import csv
import random
import re
from pathlib import Path

import pytest

from coursekit.commands.grade import command
from coursekit.commands.grade.submissions import whole_class
from coursekit.commands.grade.verdict import CHECK_IDS, Fault, Verdict

# How an export names a student's files. In Moodle a surname may change.
PEOPLE = [
    ["Ли_101_assignsubmission_file_/{}"],
    ["Ли_102_assignsubmission_file_{}"],
    ["Ким_103_assignsubmission_file_{}", "Пак_103_assignsubmission_file_/{}"],
    ["Иванов_101_2026_{}"],
    ["Петров_101_2026_{}"],
    ["Иванов_205_2026_{}"],
    ["ivanovaanna_7001_9001_{}", "ivanovaanna_LATE_7001_9002_{}"],
    ["Ли/{}"],
    ["=Цой/{}"],
]


def judged_by_its_text(tasks):
    for row, task in tasks:
        yield row, verdict_on(task.files[task.script].decode())


def verdict_on(code):
    """An import decides it before the score does, and is no part of the code's checksum."""
    if "import absent" in code:
        return Verdict(fatal=Fault("Нет пакета.", unsure=True))
    lost = 12 - int(re.search(r"score(?: = |_)(\d+)", code)[1])
    return Verdict(dict.fromkeys(CHECK_IDS[:lost], Fault("Не так.")))


def week(chance):
    """Write four exports. Return who handed in which score."""
    attempts = set()
    for export in "abcd":
        for person in chance.sample(range(len(PEOPLE)), 5):
            entry, score = chance.choice(PEOPLE[person]), chance.choice([3, 7, 12])
            files = {"prompt_report.py": f"person = {person}; score = {score}"}
            if chance.random() < 0.4:
                files["note.txt"] = f"person = {person}, спасибо! {export}"
            for name, text in files.items():
                path = Path(export, entry.format(name))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, "utf-8")
            attempts.add((person, score))
    return attempts


@pytest.mark.parametrize("seed", range(6))
def test_each_file_is_one_students_and_the_marks_are_the_same_in_any_order(cli, monkeypatch, seed):
    monkeypatch.setattr(command, "run_isolated", judged_by_its_text)
    chance = random.Random(seed)
    attempts = week(chance)
    for export in "abcd":
        owned = [list(item.open()[0].values()) for item in whole_class(Path(export), [])]
        handed = [path.read_bytes() for path in Path(export).rglob("*.*")]
        assert sorted(data for files in owned for data in files) == sorted(handed)
        assert [len({data[:10] for data in files}) for files in owned] == [1] * 5

    expected = []
    for person, score in dict(sorted(attempts)).items():  # the highest of each
        number = re.search(r"_(\d+)_", PEOPLE[person][0])
        expected.append((number[1] if number else "", str(score)))
    orders = "abcd", chance.sample("abcd", 4), chance.sample("abcdab", 6)
    for number, order in enumerate(orders):
        book = f"{number}.csv"
        for export in order:
            cli("grade", "--class", export, "--csv", book)
        assert cli("marks", book, "--csv", "marks.csv").code == 0
        marks = csv.DictReader(Path("marks.csv").read_text("utf-8-sig").splitlines(), delimiter=";")
        assert sorted((row["ID в выгрузке"], row["Баллы"]) for row in marks) == sorted(expected)
        assert Path(book).read_bytes().count(b"\n") == 1 + len(attempts)  # a note adds no row


BOOK = Path("book.csv")
NAMES = ["Ли", "Ким", "Пак", "Цой"]


def read(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines(), delimiter=";"))


def save_sorted(chance, rows):
    with BOOK.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(chance.sample(rows, len(rows)))


def id_of(row):
    return row["Отпечаток работы"].split("-")[1]


def correct(chance, row):
    check = chance.choice(CHECK_IDS)
    row |= chance.choice(
        [
            {check: "1"},
            {check: "0"},
            {"Баллы": str(chance.randrange(13))},
            {"Статус": "failed", "Баллы": "0"},
            *[{"Статус": "passed", "Баллы": row["Баллы"] or "9"}] * 3,
            {"Студент": f"{row['Студент']} Анна"},
            {"В итог": "да"},
            {"В итог": "нет"},
        ]
    )


def assert_is_the_teachers(mark, rows):
    chosen = [row for row in rows if row["В итог"] == "да"]
    kept = [row for row in rows if row["В итог"] != "нет"]
    (counted,) = [row for row in kept if row["Попытка"] == mark["Попытка"]]
    assert (mark["Статус"], mark["Баллы"]) == (counted["Статус"], counted["Баллы"])
    assert chosen in ([], [counted])
    for row in kept:
        is_settled = chosen and int(row["Попытка"]) <= int(counted["Попытка"])
        if not is_settled:
            assert row["Статус"] in ("failed", mark["Статус"])
            checks = [row[check] for check in CHECK_IDS].count("1")
            assert checks <= int(row["Баллы"]) <= int(mark["Баллы"])
    assert ("Анна" in mark["Студент"]) == any("Анна" in row["Студент"] for row in rows)


@pytest.mark.parametrize("seed", range(6))
def test_each_verdict_is_in_a_row_and_the_teacher_has_the_last_word(cli, monkeypatch, seed):
    monkeypatch.setattr(command, "run_isolated", judged_by_its_text)
    monkeypatch.setattr(command, "warm_up", lambda: None)
    chance, seen, outcomes = random.Random(seed), set(), set()
    for export in map(Path, "abcdefgh"):
        new = {}
        for number in chance.sample(range(len(NAMES)), 3):
            imports = chance.choice(["absent", "score_12", *["score_3", "score_11"] * 3])
            code = f"import {imports}\nlabel = {chance.randrange(2)}; person = {number}"
            folder = export / f"{NAMES[number]}_10{number}_assignsubmission_file_"
            folder.mkdir(parents=True)
            (folder / "prompt_report.py").write_text(code, "utf-8")
            if code not in seen:
                new[f"10{number}"] = verdict_on(code)
            seen.add(code)
        before = read(BOOK) if BOOK.exists() else []
        cli("grade", "--class", export, "--csv", BOOK)
        rows = read(BOOK)
        assert rows[: len(before)] == before
        for number, verdict in new.items():
            shown = [(r["Причина"], [r[c] for c in CHECK_IDS]) for r in rows if id_of(r) == number]
            cells = ["" if verdict.fatal else str(int(c not in verdict.faults)) for c in CHECK_IDS]
            assert (verdict.reason, cells) in shown

        for row in chance.sample(rows, 2):
            correct(chance, row)
        results = []
        for _ in range(2):
            save_sorted(chance, rows)
            results.append((cli("marks", BOOK, "--csv", "marks.csv").code, read(Path("marks.csv"))))
        code, marks = results[0]
        assert results[1] == results[0] and code == any(m["Что проверить"] for m in marks)
        for mark in marks:
            outcomes.add(bool(mark["Что проверить"]))
            if not mark["Что проверить"]:
                assert_is_the_teachers(mark, [r for r in rows if id_of(r) == mark["ID в выгрузке"]])
    assert outcomes == {True, False}
