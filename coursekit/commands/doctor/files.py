"""Would the seven run? Looks at their folder, their builder, and runs them offline."""

import io
import sys
from contextlib import redirect_stderr
from pathlib import Path

from coursekit.base.environment import offline_environment
from coursekit.base.errors import PACKAGES, SettingsError, describe, shadowing
from coursekit.runner.examples import lesson_folder, numbered
from coursekit.runner.scripts import Workspace, nowhere, run_script


def check_imports() -> None:
    """Raise if LangChain does not load, or a student's file would load in place of a module."""
    files = list(lesson_folder().glob("*.py"))
    if mistake := shadowing([*files, *Path.cwd().glob("*.py")], PACKAGES):
        raise mistake
    from langchain.agents import create_agent  # noqa: F401 (mismatched versions fail here)

    specs = [getattr(module, "__spec__", None) for module in sys.modules.values()]
    loaded = {spec.name for spec in specs if spec and spec.origin not in ("built-in", "frozen")}
    if mistake := shadowing(files, loaded - {"course_model", "coursekit", "__main__"}):
        raise mistake


def check_scripts() -> None:
    from coursekit.observe.patches import models_from
    from coursekit.offline.model import OfflineModel

    for path in numbered():
        with (
            offline_environment(),
            models_from(OfflineModel.build, Workspace(path)),
            redirect_stderr(nowhere()),
        ):
            outcome = run_script(path, stdout=io.StringIO())
        if outcome.exit_code and outcome.error:
            last = describe(outcome.error).partition("\nDuring task")[0].strip().splitlines()[-1]
            raise SettingsError(
                f"пример {path.name} падает и без провайдера: {last}",
                f'запустите его и прочитайте сообщение. Вернуть исходный: git restore "{path}"',
            )
