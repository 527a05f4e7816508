"""Random weeks of hand-ins: each file is one student's, and the order of grading does not count."""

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
        lost = 12 - int(re.search(rb"score = (\d+)", task.files[task.script])[1])
        yield row, Verdict(dict.fromkeys(CHECK_IDS[:lost], Fault("Не так.")))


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
