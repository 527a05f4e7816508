"""The one place where the examples get their model.

With no settings that is the offline stand-in. To connect a real one, see `.env.example`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from coursekit.base.env_file import export_env_file
from coursekit.base.settings import load_settings
from coursekit.offline import offline_model
from coursekit.provider import guard
from coursekit.provider.connect import connect

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

__all__ = ["build_model", "gateway_kwargs"]

export_env_file()
guard.install()  # stops endless tool calls, and warns of a cut or empty answer


def build_model(model_name: str | None = None, **kwargs: Any) -> BaseChatModel:
    """Return the chat model that the settings name; `kwargs` are those of `init_chat_model`."""
    settings = load_settings(model_name)
    if settings.max_tokens:
        kwargs.pop("max_completion_tokens", None)
        kwargs["max_tokens"] = settings.max_tokens
    if settings.offline:
        return offline_model(**kwargs)
    return connect(settings, **kwargs)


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
