"""Everything that changes the whole process: streams, exit, environment, hooks, clock, chance.

Importing this file changes nothing. `course_model` and the command line call `set_up`.
"""

import atexit
import contextlib
import errno
import functools
import gc
import inspect
import io
import itertools
import logging
import os
import random
import re
import signal
import subprocess
import sys
import time
import traceback
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any

from coursekit.base.errors import describe
from coursekit.base.private import SECRET_SUFFIXES

if TYPE_CHECKING:
    from time_machine import Traveller

INTERRUPTED, TERMINATED = 130, 143
LATER = 403 * 86400 + 11_111  # seconds to another year, month, weekday and hour
# The variables that could send a request.
PROVIDER_PREFIXES = ("MODEL_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_")

# What `export` did to each variable: the value that it found, and the one that it left.
_exported: dict[str, tuple[str | None, str | None]] = {}


class ReaderLeft(BrokenPipeError):
    """Nobody reads stdout any more, as after `| head`."""


@functools.cache
def set_up() -> None:
    """Make any text printable, and explain the errors that a script does not catch."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    buffer = getattr(sys.stdout, "buffer", None)
    if isinstance(file := getattr(buffer, "raw", buffer), io.FileIO):
        vars(file)["write"] = functools.partial(_write_stdout, file)
    sys.excepthook = _excepthook
    atexit.register(_flush_stdout)
    # Importing LangChain makes a few hundred thousand objects, and none of them is garbage.
    # Looking through them again and again, and once more at exit, takes a fifth of a run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def restart_with_fixed_hashes() -> None:
    """Python orders a set of strings anew in each process, unless it is started with a seed."""
    if os.environ.get("PYTHONHASHSEED") == "0":
        return
    os.environ["PYTHONHASHSEED"] = "0"
    command = [sys.executable, *sys.orig_argv[1:]]
    if sys.platform == "win32":  # there `exec` returns to the shell at once
        sys.exit(subprocess.call(command))
    os.execv(sys.executable, command)


def watch_every_run(handler: object, raises: str = "") -> None:
    """Give a callback handler every later LangChain run, in any thread. This cannot be undone."""
    from langchain_core.tracers import context

    variable: ContextVar[Any] = ContextVar("watcher", default=handler)
    context.register_configure_hook(variable, inheritable=True)
    if raises:
        # LangChain logs whatever a callback raises as that callback's fault.
        logging.getLogger("langchain_core.callbacks.manager").addFilter(
            lambda record: raises not in record.getMessage()
        )
        # In async code it also leaves the calls of the other handlers unawaited.
        warnings.filterwarnings("ignore", "coroutine 'ahandle_event' was never awaited")


@functools.cache
def listen_to_log(name: str, listener: Callable[[logging.LogRecord], None]) -> None:
    """Pass a library's INFO records to `listener`. They reach the log only if they did before."""
    logger = logging.getLogger(name)

    def hear(record: logging.LogRecord) -> bool:
        listener(record)
        return bool(logger.parent and logger.parent.isEnabledFor(record.levelno))

    logger.setLevel(min(logging.INFO, logger.getEffectiveLevel()))
    logger.addFilter(hear)


def shell_variables() -> dict[str, str]:
    """Return the environment as it would be without `export`."""
    variables: dict[str, str | None] = dict(os.environ)
    for name, (found, left) in _exported.items():
        if variables.get(name) == left:
            variables[name] = found
    return {name: value for name, value in variables.items() if value is not None}


def export(values: Mapping[str, str | None]) -> None:
    """Set these variables, or remove those that are None, in place of the previous export."""
    shell = shell_variables()
    _assign({name: shell.get(name) for name in _exported} | dict(values))
    _exported.clear()
    for name, value in values.items():
        # An equal value came from the same file, through a script's own `load_dotenv`.
        _exported[name] = None if shell.get(name) == value else shell.get(name), value


@contextlib.contextmanager
def environment(**values: str | None) -> Iterator[None]:
    """Set or remove variables for the block, and afterwards undo every change made in it."""
    saved, exported = dict(os.environ), dict(_exported)
    try:
        _assign(values)
        yield
    finally:
        _assign(dict.fromkeys(os.environ) | saved)
        _exported.clear()
        _exported.update(exported)


def without_tracing() -> contextlib.AbstractContextManager[None]:
    """Upload nothing to LangSmith: of its four switches, it reads this one first."""
    return environment(LANGSMITH_TRACING_V2="false")


def offline_environment(**values: str) -> contextlib.AbstractContextManager[None]:
    """Select the offline model, with no keys, no tracing service and no `.env`."""
    removed = dict.fromkeys(
        name
        for name in os.environ
        if name.startswith(PROVIDER_PREFIXES) or name.endswith(SECRET_SUFFIXES)
    )
    return environment(
        **removed | {"MODEL_NAME": "offline", "PYTHON_DOTENV_DISABLED": "1"} | values
    )


@contextlib.contextmanager
def exit_on_first_signal() -> Iterator[None]:
    """Let `finally` blocks run when the process is told to stop, however often it is told."""
    names = ("SIGINT", "SIGTERM", "SIGHUP")
    signals = [getattr(signal, name) for name in names if hasattr(signal, name)]

    def stop(received: int, _: object) -> None:
        for number in signals:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt if received == signal.SIGINT else SystemExit(TERMINATED)

    before = {number: signal.signal(number, stop) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    had, old = name in vars(owner), vars(owner).get(name)
    assign = setattr if isinstance(owner, type) else object.__setattr__  # past a frozen dataclass
    assign(owner, name, value)
    try:
        yield
    finally:
        if had:
            assign(owner, name, old)
        else:
            object.__delattr__(owner, name)


@contextlib.contextmanager
def clock_at(moment: float, tick: bool = True) -> Iterator["Traveller"]:
    import time_machine

    with time_machine.travel(moment, tick=tick) as clock, replaced(time, "perf_counter", time.time):
        yield clock


def time_zone_of(moment: datetime, name: str) -> contextlib.AbstractContextManager[None]:
    """Make local time that of the moment's zone. Windows cannot, and keeps its own."""
    if not name or not hasattr(time, "tzset"):
        return contextlib.nullcontext()
    name = name if re.fullmatch("[A-Za-z0-9+-]{3,}", name) else "LOCAL"
    offset = f"{moment:%z}"
    westward = "-" if offset[0] == "+" else "+"  # TZ counts the other way
    return environment(TZ=f"<{name}>{westward}{offset[1:3]}:{offset[3:5]}")


@contextlib.contextmanager
def racing_timers() -> Iterator[None]:
    """Move the script's timers on at each reading, so that no duration comes out as before."""
    now, readings = time.time, itertools.count(1)

    def racing() -> float:
        return now() + 1.37 * next(readings) if _is_called_by_the_script() else now()

    with replaced(time, "time", racing), replaced(time, "perf_counter", racing):
        yield


@contextlib.contextmanager
def seeded(seed: int, place: Callable[[], str]) -> Iterator[None]:
    """Make `random`, and the script's own `uuid4()`, repeat from run to run.

    Libraries keep real ids, as a live run draws more of them than a replay. Each `place` has its
    own series, so that threads do not race for the next one.
    """
    real_uuid4, state = uuid.uuid4, random.getstate()
    drawn: Counter[str] = Counter()

    def uuid4() -> uuid.UUID:
        if not _is_called_by_the_script():
            return real_uuid4()
        drawn[place()] += 1
        chance = random.Random(f"{seed} {place()} {drawn[place()]}")
        return uuid.UUID(int=chance.getrandbits(128), version=4)

    random.seed(seed)
    try:
        with replaced(uuid, "uuid4", uuid4):
            yield
    finally:
        random.setstate(state)


def _is_called_by_the_script() -> bool:
    """Tell whether this file was called by the running script, or a file beside it."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        module = str(frame.f_globals.get("__name__"))
        # pydantic calls a field's default factory for whoever makes the object.
        if module != __name__ and not module.startswith("pydantic."):
            return Path(frame.f_globals.get("__file__") or "/").parent == Path(sys.argv[0]).parent
    return False


def _assign(values: Mapping[str, str | None]) -> None:
    changed = {name: value for name, value in values.items() if os.environ.get(name) != value}
    for name, value in changed.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    if "TZ" in changed and hasattr(time, "tzset"):
        time.tzset()
    if changed:  # LangSmith keeps the values that it saw first, in the versions that have this
        with contextlib.suppress(KeyError, AttributeError):
            sys.modules["langsmith.utils"].get_env_var.cache_clear()


def _write_stdout(file: io.FileIO, data: bytes) -> int:
    try:
        return io.FileIO.write(file, data)
    except OSError as error:
        # Windows reports a closed pipe as EINVAL, which elsewhere means a bad argument.
        if error.errno in (errno.EPIPE, errno.EINVAL):
            raise ReaderLeft from error
        raise


def _excepthook(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
    if isinstance(error, KeyboardInterrupt) and os.environ.get("COURSE_DEBUG") != "1":
        sys.exit(INTERRUPTED)
    if isinstance(error, ReaderLeft):
        sys.exit(0)
    _flush_stdout()
    sys.stderr.write(describe(error))


def _flush_stdout() -> None:
    try:
        if sys.stdout and not sys.stdout.closed:
            sys.stdout.flush()
    except ReaderLeft:  # Python flushes once more at exit, and would complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError:
        pass  # Python reports it at exit
