"""What the start of a script or a command changes in its process: the streams, and how it ends."""

import atexit
import errno
import functools
import gc
import io
import os
import sys
from types import TracebackType

from coursekit.base.errors import describe

INTERRUPTED = 130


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
