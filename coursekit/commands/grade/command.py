"""Finds the solutions, grades them, and reports."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from coursekit.base.errors import ROOT, UnusableInput, say
from coursekit.base.saving import check_writable, locked
from coursekit.base.text import spelled_out
from coursekit.commands.grade import notebooks, report
from coursekit.commands.grade.book import Book, explained_if_unwritable
from coursekit.commands.grade.fake_model import warm_up
from coursekit.commands.grade.gradebook import Gradebook
from coursekit.commands.grade.judge import judge
from coursekit.commands.grade.likeness import fingerprint
from coursekit.commands.grade.pages import STAMPS_FILE, Pages
from coursekit.commands.grade.roster import doubts
from coursekit.commands.grade.stamps import checksum
from coursekit.commands.grade.submissions import (
    NOT_SOLUTIONS,
    OURS,
    Missing,
    Submission,
    imported,
    single,
    whole_class,
)
from coursekit.commands.grade.verdict import Attempt, Fault, Graded, Status, Verdict
from coursekit.commands.terminal import make_console, progress
from coursekit.observe.patches import check_private_names
from coursekit.runner.child import GIGABYTE, ProcessStopped, Task
from coursekit.runner.files import Unreadable, as_they_are
from coursekit.runner.isolation import run_isolated

MAX_TIMEOUT = 3600
MAX_SOURCE = 2**20
MAX_MEMORY = GIGABYTE
TIMEOUT_HINT = "Нет ли там цикла без выхода? Медленному решению дайте больше времени: --timeout."
OUT_OF_MEMORY_HINT = "Нет ли там цикла без выхода, в котором растёт список или строка?"
DIED_HINT = "Так бывает после os._exit() или при сбое в библиотеке. Запустите файл сами."


def command(
    paths: list[str],
    timeout: float,
    as_json: bool,
    as_class: bool,
    csv: Path | None,
    feedback: Path | None,
) -> int:
    if not 0 < timeout <= MAX_TIMEOUT:
        raise UnusableInput(f"--timeout: нужно число секунд больше 0 и не больше {MAX_TIMEOUT}.")
    submissions = _submissions(paths, as_class, csv, feedback)
    with explained_if_unwritable():
        _check_outputs(csv, feedback)
        rows = grade(submissions, timeout, as_class)
    if as_class and not csv:  # a gradebook knows the earlier students too, and says it itself
        for line in doubts((row.name, row.number) for row in rows):
            say(spelled_out(line))
    try:
        with explained_if_unwritable():  # first, as nobody may read the report to its end
            _write_outputs(rows, csv, feedback)
    finally:
        if as_json:
            report.print_json(rows)
        elif not as_class and len(paths) == 1 and Path(paths[0]).is_file():
            report.print_one(make_console(), rows[0])
        else:
            report.print_table(make_console(), rows, as_class)
    return 0 if all(row.verdict.status is Status.PASSED for row in rows) else 1


def _submissions(
    paths: list[str], as_class: bool, csv: Path | None, feedback: Path | None
) -> list[Submission]:
    outputs = [path.resolve() for path in (csv, feedback) if path]
    if not as_class:
        found = [item for path in paths for item in single(Path(path), outputs)]
        return list({item.origin: item for item in found}.values())
    if len(paths) > 1:
        raise UnusableInput("--class: нужна одна папка или один zip.")
    if feedback and feedback.resolve() == Path(paths[0]).resolve():
        raise UnusableInput("--feedback: отзывам нужна своя папка, не та, где лежат работы.")
    return whole_class(Path(paths[0]), outputs)


def _check_outputs(csv: Path | None, feedback: Path | None) -> None:
    """Refuse what cannot be read or written, before the class is graded."""
    if csv:
        Book(csv)
        csv.parent.mkdir(parents=True, exist_ok=True)
        check_writable(csv)
    if feedback:
        feedback.mkdir(parents=True, exist_ok=True)
        Pages(feedback)
        check_writable(feedback / STAMPS_FILE)


def _write_outputs(rows: list[Graded], csv: Path | None, feedback: Path | None) -> None:
    """Read each again, as the teacher or another `grade` may have saved it meanwhile."""
    attempts = [Attempt(row, row.checksum) for row in rows]
    if csv:
        with locked(csv):
            attempts = Gradebook(csv).write(rows)
    if feedback:
        with locked(feedback / STAMPS_FILE):
            Pages(feedback).write(attempts)


def grade(submissions: list[Submission], timeout: float, as_class: bool = False) -> list[Graded]:
    rows = [
        Graded(item.student, item.path_of(""), item.number, is_from_moodle=item.is_from_moodle)
        for item in submissions
    ]

    def tasks() -> Iterator[tuple[Graded, Task[Verdict]]]:
        pairs = zip(rows, submissions, strict=True)
        for row, submission in progress(pairs, "Проверка", len(rows)):
            try:
                yield row, _task(row, submission, timeout, as_class)
            except (Unreadable, Missing) as error:
                fault = Fault(str(error), unsure=True)
                if not row.checksum:
                    contents = as_they_are(submission.items())
                    row.checksum, row.has_files = checksum(contents), bool(contents)
                    row.error_checksum = checksum([str(error).encode(errors="replace")])
                row.verdict = Verdict(fatal=fault, missing=isinstance(error, Missing))

    check_private_names()
    warm_up()
    for row, result in run_isolated(tasks()):
        if isinstance(result, ProcessStopped):
            result = Verdict(fatal=Fault(result.cause, _tip_for(result), unsure=True))
        row.verdict = result
    alike = defaultdict(list)
    alike[fingerprint([(ROOT / "lesson_05" / OURS).read_bytes()])].append(OURS)
    for row in rows:
        alike[row.code].append(row.student)
    for row in rows:
        if row.code:
            row.same_as = [name for name in alike[row.code] if name != row.student]
    return rows


def _tip_for(stopped: ProcessStopped) -> str:
    if stopped.out_of_memory:
        return OUT_OF_MEMORY_HINT
    return DIED_HINT if stopped.died else TIMEOUT_HINT


def _task(row: Graded, submission: Submission, timeout: float, as_class: bool) -> Task[Verdict]:
    files, name = submission.open()
    path, source = PurePosixPath(name), files[name]
    row.checksum = checksum(files.values())
    if as_class:
        row.file = submission.path_of(name)
    script = name if path.suffix == ".py" else str(path.with_name("prompt_report.py"))
    files[script] = source
    is_ipynb = path.suffix.lower() == ".ipynb"
    if is_ipynb or (len(source) <= MAX_SOURCE and notebooks.is_exported(source)):
        cells = notebooks.code_cells(source) if is_ipynb else notebooks.exported_cells(source)
        source = "\n".join(cells.values()).encode(errors="replace")
        files[script] = notebooks.as_script(cells)
    if as_class and not source.strip():
        raise Missing(f"Файл {path.name} пуст.")
    if len(source) > MAX_SOURCE:
        raise Unreadable(f"В {path.name} больше 1 МБ кода.")
    if as_class:
        names = {f"{name}.py" for name in imported(source)} - {path.name, *NOT_SOLUTIONS}
        sources = [source, *(files[other] for other in files if PurePosixPath(other).name in names)]
        if sum(map(len, sources)) <= MAX_SOURCE:  # parsing happens outside the time limit
            row.code = fingerprint(sources)
    return Task(files, script, judge, timeout, max_memory=MAX_MEMORY)
