"""The one place where the examples get their model.

With no settings it gives the answers recorded beside the script, if there are any, and otherwise
the offline model's. To connect a real model, see `.env.example`.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from coursekit.base import process
from coursekit.base.env_file import script_path
from coursekit.base.errors import SettingsError
from coursekit.base.settings import OFFLINE, load_settings, read_sources

process.set_up()  # before LangChain loads, so that a failure of that import is explained too

from coursekit.offline.model import offline_model  # noqa: E402
from coursekit.offline.students import replay_beside  # noqa: E402
from coursekit.provider import guard  # noqa: E402
from coursekit.provider.connect import connect  # noqa: E402

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

__all__ = ["build_model", "gateway_kwargs"]

guard.install()  # stops endless tool calls, and warns of a cut or empty answer
with suppress(SettingsError):  # a faulty `.env` is reported when a model is built from it
    read_sources()


def build_model(model_name: str | None = None, **kwargs: Any) -> BaseChatModel:
    """Return the chat model that the settings name; `kwargs` are those of `init_chat_model`."""
    settings = load_settings(model_name)
    script_options = dict(kwargs)
    if settings.max_tokens:
        kwargs.pop("max_completion_tokens", None)
        kwargs["max_tokens"] = settings.max_tokens
    if not settings.offline:
        try:
            return connect(settings, **kwargs)
        except SettingsError:
            # A model that only the script names, with nothing set up for it, is simulated too.
            if not settings.is_blank or kwargs.keys() & {"base_url", "api_key"}:
                raise
    # MODEL_NAME=offline asks for the simulation, even where there are recorded answers.
    if settings.name.lower() != OFFLINE and (replay := replay_beside(script_path())):
        model = replay.build(model_name, **kwargs)
        model.script_options = script_options  # what `.env` sets is no part of a recorded request
        return model
    return offline_model(model_name, **kwargs)


def gateway_kwargs() -> dict[str, Any]:
    """Return the `init_chat_model` arguments for MODEL_BASE_URL, or `{}` if it is not set."""
    settings = load_settings()
    if not settings.base_url:
        return {}
    return {
        "model_provider": "openai",
        "base_url": settings.base_url,
        "api_key": settings.key_to_send(),
    }
