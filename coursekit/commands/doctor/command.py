"""Prints the report. LangChain is imported late, so the versions show even if it is broken."""

import platform
import re
import runpy
import sys
from importlib import metadata

from coursekit.base.errors import DISTRIBUTION, RESTORE_BUILDER, ROOT, SettingsError, describe
from coursekit.base.settings import (
    KEY,
    OFFLINE,
    VARIABLES,
    load_settings,
    read_sources,
    tracing_notice,
)
from coursekit.base.text import one_line
from coursekit.commands.doctor.files import check_imports, check_scripts
from coursekit.runner.examples import is_our_builder, lesson_folder
from coursekit.runner.scripts import script_context

TESTED_PYTHONS = ("3.11", "3.12", "3.13", "3.14")


def command() -> int:
    _show_versions()
    builder = lesson_folder() / "course_model.py"
    try:
        with script_context(builder):  # so that the examples' `.env` is found
            _show_settings()
        check_imports()
        with script_context(builder):
            print("\nМОДЕЛЬ", flush=True)
            differing = _check_model()
        check_scripts()
    except Exception as error:
        told = describe(error)
        if not is_our_builder(builder) and not isinstance(
            error, KeyError
        ):  # that one says it itself
            told += f"В lesson_05 не наш course_model.py: {RESTORE_BUILDER}\n"
        print(f"\n{told}\nИТОГ: пока это не исправлено, примеры не пройдут.")
        return 1
    note = f"От урока будут отличаться: {', '.join(sorted(differing))}." if differing else ""
    print(f"\nИТОГ: примеры запустятся. {note}".rstrip())
    return 0


def _check_model() -> set[str]:
    """Return the numbers of the examples that will not look as in the lesson."""
    from coursekit.commands.doctor.server import EXAMPLE_LIMIT, probe_server
    from coursekit.offline.model import OfflineModel

    build_model = runpy.run_path(str(lesson_folder() / "course_model.py"))["build_model"]
    model = build_model(temperature=0, max_tokens=EXAMPLE_LIMIT)
    notice = tracing_notice()
    if notice:
        print(f"  {notice}")
    if isinstance(model, OfflineModel):
        which = "остальные ответы" if _show_recording() else "ответы"
        privacy = "" if notice else ", запросы никуда не уходят"
        print(f"  офлайн-модель: {which} имитируются{privacy}")
        return set()
    differing: set[str] = set()
    for finding in probe_server(model):
        print(f"  {finding.question:<36} {'да' if finding.passed else 'нет'}", flush=True)
        if not finding.passed:
            print(f"    {finding.consequence}")
            differing.update(finding.examples)
    return differing


def _show_recording() -> bool:
    """Name the models whose answers the examples get, and return whether there are any."""
    from coursekit.answers.file import BESIDE_SCRIPTS, read_recording

    if load_settings().name.lower() == OFFLINE:
        return False
    file = lesson_folder() / BESIDE_SCRIPTS
    scripts = read_recording(file)
    if not scripts:
        print(f'  записанных ответов нет. Вернуть их: git restore "{file}"')
    days = {item.model: item.recorded_at.date() for item in scripts.values()}
    for name, day in days.items():
        print(f"  есть записанные ответы: модель {one_line(name)}, {day}")
    return bool(scripts)


def _show_versions() -> None:
    print("ВЕРСИИ")
    python = platform.python_version()
    print(f"  Python {python}, {sys.executable}")
    if python.rpartition(".")[0] not in TESTED_PYTHONS:
        print(f"  проверено на Python {', '.join(TESTED_PYTHONS)}")
    differing = [(name, tested) for name, tested in _pins() if _installed(name) != tested]
    for name, tested in differing:
        print(f"  {name:<20} {_installed(name):<12} проверено на {tested}")
    if not differing:
        print("  версии пакетов совпадают с проверенными")


def _installed(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "нет"


def _pins() -> list[tuple[str, str]]:
    file = ROOT / "requirements.txt"
    if (ROOT / "pyproject.toml").is_file() and file.is_file():  # a clone, not an installed wheel
        text = file.read_text(encoding="utf-8")
    else:
        text = "\n".join(metadata.requires(DISTRIBUTION) or [])
    return re.findall(r"^([\w-]+)==([\w.]+)$", text, re.MULTILINE)


def _show_settings() -> None:
    print("\nНАСТРОЙКИ")
    try:
        sources = read_sources()
    except SettingsError as error:  # fatal unless MODEL_NAME=offline, which the next step knows
        print(f"  {error}")
        return
    print(f"  файл .env: {sources.env_file or 'не найден'}")
    for name in VARIABLES:
        if name not in sources.values:
            print(f"  {name:<20} не задано")
            continue
        value = sources.values[name]
        shown = f"*** (знаков: {len(value)})" if name == KEY else one_line(value)
        print(f"  {name:<20} {shown}, из {'.env' if name in sources.from_file else 'окружения'}")
