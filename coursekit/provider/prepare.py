"""What importing `course_model` does."""

from contextlib import suppress

from coursekit.base.errors import SettingsError
from coursekit.base.settings import read_sources
from coursekit.base.startup import set_up


def prepare_script() -> None:
    """Have failures explained, guard against a loop of tool calls, and load `.env`."""
    set_up()
    from coursekit.provider import guard  # only now, so that a missing LangChain is explained too

    guard.install()
    with suppress(SettingsError):  # a faulty `.env` is reported when a model is built from it
        read_sources()
