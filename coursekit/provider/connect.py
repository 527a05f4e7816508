"""Turns settings into a real provider's chat model."""

import re
from dataclasses import replace
from typing import Any

from langchain.chat_models import base as chat_models
from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel

from coursekit.base.errors import SettingsError
from coursekit.base.secrets import remember_key
from coursekit.base.settings import ADDRESS, DEFAULT_TIMEOUT, NAME, Settings, clean_address
from coursekit.base.text import Json, one_line


def provider_model(settings: Settings, **kwargs: Any) -> BaseChatModel | None:
    """Return the client for the settings, or None if no provider is set up."""
    if settings.offline:
        return None
    try:
        return connect(settings, **settings.with_token_limit(kwargs))
    except SettingsError:
        is_named_by_script_alone = settings.is_blank and not kwargs.keys() & {"base_url", "api_key"}
        if is_named_by_script_alone:
            return None
        raise


def connect(settings: Settings, **kwargs: Any) -> BaseChatModel:
    """Build the client; no request is sent. A script's own `base_url` or `api_key` wins."""
    if not settings.name:
        raise SettingsError(
            f"адрес {ADDRESS} задан, а имя модели {NAME} нет.",
            f"впишите {NAME} в .env. Для работы без провайдера: {NAME}=offline.",
        )
    own_timeout = kwargs.pop("request_timeout", kwargs.get("timeout", DEFAULT_TIMEOUT))
    kwargs["timeout"] = settings.timeout or own_timeout
    provider = kwargs.pop("model_provider", None)
    address = clean_address(kwargs.get("base_url") or settings.base_url)
    if provider is None and (address or re.match(r"openai:|gpt-|chatgpt|o\d", settings.name)):
        provider = "openai"
    if provider != "openai":
        return _other_provider(settings.name, provider, kwargs)

    name = settings.name.removeprefix("openai:")
    address = address or clean_address(settings.openai_url)
    kwargs["base_url"] = address or None
    kwargs["api_key"] = kwargs.get("api_key") or settings.api_key
    if isinstance(key := kwargs["api_key"], str):
        remember_key(key)
        kwargs["api_key"] = replace(settings, base_url=address, api_key=key.strip()).key_to_send()
    if kwargs.get("configurable_fields"):  # only init_chat_model can build this kind
        return _other_provider(name, _as_a_provider(), kwargs)
    kwargs.pop("configurable_fields", None)
    kwargs.pop("config_prefix", None)

    # Imported late: loading openai would add 70% to an offline run.
    from coursekit.provider.client import gateway_model

    return gateway_model(name, **kwargs)


def _as_a_provider() -> str:
    """Return a name by which init_chat_model builds our client, if this LangChain allows that."""
    providers = vars(chat_models).get("_BUILTIN_PROVIDERS")
    if providers is None:
        return "openai"
    providers["coursekit"] = (
        "coursekit.provider.client",
        "gateway_model",
        lambda cls, model, **kwargs: cls(model.removeprefix("openai:"), **kwargs),
    )
    return "coursekit"


def _other_provider(name: str, provider: str | None, kwargs: Json) -> BaseChatModel:
    use_gateway = f"если модель работает через шлюз, OpenRouter или Ollama, задайте {ADDRESS}"
    try:
        return init_chat_model(name, model_provider=provider, **kwargs)
    except ImportError as error:
        package = re.search(r"langchain[-_][\w-]+", str(error))
        install = package[0].replace("_", "-") if package else error.name
        raise SettingsError(
            f"для модели {one_line(name)} нужен пакет {install}, а он не установлен.",
            f"{use_gateway}. Иначе выполните: python -m pip install {install}",
        ) from error
    except ValueError as error:
        unknown = re.match("Unable to infer|Unsupported", str(error))
        reason = "по имени не понять, чья это модель" if unknown else one_line(str(error))
        raise SettingsError(
            f"не удалось подключить модель {one_line(name)}: {reason}.",
            f"{use_gateway}. Иначе пишите имя как провайдер:модель и задайте ключ провайдера.",
        ) from error
