"""Measures the examples and commands against a bare import of `create_agent`.

Run from the root, on Linux or macOS: python -m scripts.benchmark
"""

import os
import re
import runpy
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from coursekit.base.environment import child_environment, offline_environment

ROUNDS = 7
BASELINE = ["-c", "from langchain.agents import create_agent"]
LESSON = Path(__file__).resolve().parent.parent / "lesson_05"
LESSON_LINES = 1200
SOLUTIONS = 100


class Cost(NamedTuple):
    cpu: float
    wall: float
    mib: float


def cost(args: list[str], exit_code: int = 0) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *args],
        env=os.environ | {"MODEL_NAME": "", "MODEL_BASE_URL": "", "PYTHON_DOTENV_DISABLED": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != exit_code:
        raise SystemExit(f"Failed: python {' '.join(args)}")
    mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, mib)


def relative(args: list[str], rounds: int = ROUNDS) -> Cost:
    """Return median ratios to the baseline, and peak memory. The two take turns."""
    pairs = [(cost(BASELINE), cost(args)) for _ in range(rounds)]
    return Cost(
        statistics.median(own.cpu / base.cpu for base, own in pairs),
        statistics.median(own.wall / base.wall for base, own in pairs),
        max(own.mib for _, own in pairs),
    )


def growth(small: Path, large: Path) -> float:
    """Compare the time to read and check two lessons, without the start-up that would hide it."""
    from coursekit.cli import main as coursekit

    def seconds(path: Path) -> float:
        with redirect_stdout(StringIO()):
            return fastest(lambda: coursekit(["diff", "--no-exact", str(path)]))

    return seconds(large) / seconds(small)


def request_growth() -> float:
    """Compare the offline model's time on a request and on one ten times as large."""
    from coursekit.offline.model import OfflineModel

    def seconds(size: int) -> float:
        prompt = "".join(
            f"Склад {n} стоит у реки. Шутите {n} раз.\nа{n} -> б|{n}\n" for n in range(size)
        )
        talk = [("user", "Я жду."), ("ai", "Да.")] * size
        request = [("system", prompt), *talk, ("user", "Где склад?")]
        with redirect_stderr(StringIO()):
            return fastest(lambda: OfflineModel().invoke(request))

    return seconds(3000) / seconds(300)


def trace_growth(folder: Path) -> float:
    """Compare the traces of 10,000 and of 1,000 messages of history."""
    from coursekit.cli import main as coursekit

    def seconds(size: int) -> float:
        source = (LESSON / "06_state_prompt.py").read_text(encoding="utf-8")
        history = f"*(HumanMessage(f'Реплика {{n}}.') for n in range({size}))"
        script = folder / "history.txt"
        script.write_text(source.replace("*HISTORY", history), encoding="utf-8")
        with offline_environment(), redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            return fastest(lambda: coursekit(["trace", str(script)]))

    return seconds(10_000) / seconds(1000)


def marks_growth(folder: Path) -> float:
    """Compare the final marks of gradebooks of 10,000 and of 1,000 attempts, two to a student."""
    from coursekit.cli import main as coursekit
    from coursekit.commands.grade.gradebook import Gradebook
    from coursekit.commands.grade.verdict import Graded

    def seconds(size: int) -> float:
        book = folder / f"{size}.csv"
        attempts = [Graded(f"s{n // 2}", "a.py", str(n // 2), f"{n:010}") for n in range(size)]
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            Gradebook(book).write(attempts)
            return fastest(lambda: coursekit(["marks", str(book), "--csv", f"{book}.marks.csv"]))

    return seconds(10_000) / seconds(1000)


def stale_cost(lesson: Path) -> float:
    """Compare the checks of a recorded lesson with one false line in each output, and with none."""
    stale = lesson.with_name("stale.md")
    text = lesson.read_text(encoding="utf-8")
    stale.write_text(re.sub(r"(# Вывод:\n# \S+) \S+", r"\1", text), encoding="utf-8")
    shutil.copy(f"{lesson}.answers.json", f"{stale}.answers.json")
    check = ["-m", "coursekit", "diff", "--listings"]
    pairs = [(cost([*check, str(lesson)]), cost([*check, str(stale)], 1)) for _ in range(ROUNDS)]
    return statistics.median(own.wall / true.wall for true, own in pairs)


def update_growth(folder: Path) -> float:
    """Compare the updates of one changed line, in outputs of 5,000 and of 500 lines."""

    def seconds(size: int) -> float:
        shown = [f"# ряд {n}" for n in range(size)]
        shown[size // 2] = "# ряд устарел"
        code = f"for n in range({size}): print('ряд', n)"
        lesson = folder / "rows.md"
        lesson.write_text("\n".join(["Пример a.py", code, "# Вывод:", *shown]), encoding="utf-8")
        return cost(["-m", "coursekit", "diff", "--listings", "--update", str(lesson)]).wall

    return statistics.median(seconds(5000) / seconds(500) for _ in range(3))


def record(*lessons: Path) -> None:
    """Record the lessons on the tests' loopback server."""
    server = runpy.run_path(str(LESSON.parent / "tests" / "server.py"))["Server"]()
    provider = {"MODEL_NAME": "test-model", "MODEL_BASE_URL": server.url}
    command = [sys.executable, "-m", "coursekit", "diff", "--listings", "--record", "--update"]
    environment = child_environment() | provider
    subprocess.run([*command, *lessons], env=environment, capture_output=True, check=True)
    server.stop()


def fastest(job: Callable[[], object]) -> float:
    return min(timeit.repeat(job, timer=time.process_time, number=1, repeat=3))


def main(folder: Path) -> None:
    seven = (LESSON / "README.md").read_text(encoding="utf-8")
    for script in LESSON.glob("0*.py"):
        listing = f"\n\n```python\n{script.read_text(encoding='utf-8')}```\n"
        end_of_heading = seven.index("\n", seven.index(f"### Пример {script.name}"))
        seven = seven[:end_of_heading] + listing + seven[end_of_heading:]
    lesson = seven + "Строка текста урока.\n" * (LESSON_LINES - seven.count("\n"))
    small, large = folder / "small.md", folder / "large.md"
    small.write_text(lesson, encoding="utf-8")
    large.write_text(lesson * 10, encoding="utf-8")
    for number in range(SOLUTIONS):
        shutil.copy(LESSON / "solution_prompt_report.py", folder / f"{number}.py")

    def show(what: str, value: float, goal: str) -> None:
        print(f"{what:<44} {value:6.2f}   {goal}", flush=True)

    window = relative([str(LESSON / "02_window.py")])
    show("02 recorded, CPU / import", window.cpu, "at most 0.7")
    show("02 recorded, peak MiB", window.mib, "at most 125")
    show("a request ten times as large, CPU / one time", request_growth(), "about 10")
    show("trace of ten times the history, CPU / one time", trace_growth(folder), "about 10")
    guide = relative(["-m", "coursekit", "diff", str(LESSON / "README.md")])
    show("diff of the guide's seven, CPU / import", guide.cpu, "at most 1.0")
    diff = relative(["-m", "coursekit", "diff", "--no-exact", str(small)])
    show("diff of a lesson's seven, CPU / import", diff.cpu, "at most 1.0")
    listings = relative(["-m", "coursekit", "diff", "--listings", "--no-exact", str(small)])
    show("diff --listings of the seven, wall / import", listings.wall, "at most 1.5")
    grade = relative(["-m", "coursekit", "grade", str(folder)], rounds=3)
    show(f"grade of {SOLUTIONS} solutions, wall / import", grade.wall, "at most 11")
    show("  its peak MiB", grade.mib, "at most 200")
    for method in ("forkserver", "spawn"):  # as on macOS and on Windows
        code = f"from coursekit.runner import isolation as i; i.START_METHOD = {method!r}\n"
        code += f"from coursekit.cli import main; main(['grade', {str(folder)!r}])"
        show(f"  the same with {method}", relative(["-c", code], rounds=1).wall, "")
    show("marks at ten times the rows, CPU / one time", marks_growth(folder), "at most 10")
    show("diff at ten times the size, CPU / one time", growth(small, large), "about 10")
    record(small, large)
    recorded = relative(["-m", "coursekit", "diff", "--listings", str(small)])
    show("diff --listings, recorded, wall / import", recorded.wall, "at most 1.5")
    show("  its peak MiB", recorded.mib, "at most 200")
    show("  a stale line in each, wall / none", stale_cost(small), "at most 1.5")
    longer = relative(["-m", "coursekit", "diff", "--listings", str(large)], rounds=3)
    show("  ten times the lesson, wall / one time", longer.wall / recorded.wall, "at most 10")
    show("--update of one line in 5,000, wall / in 500", update_growth(folder), "at most 10")
    show("one import, seconds", statistics.median(cost(BASELINE).wall for _ in range(ROUNDS)), "")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
