"""Общая сборка модели: отсюда её берут все примеры.

Функции те же, что в course_model.py из урока. Разница в том, что наш файл работает и без ключа.
Как подключить настоящую модель, написано в .env.example.
"""

from typing import Any

from coursekit.provider.prepare import prepare_script

# В уроке здесь стоит load_dotenv(). Этот вызов тоже читает .env, а ещё включает понятные сообщения
# об ошибках. Он идёт раньше остальных импортов, чтобы объяснить и сбой в них.
prepare_script()

from langchain_core.language_models import BaseChatModel

from coursekit.answers.students import recorded_model
from coursekit.base.settings import load_settings
from coursekit.offline.model import offline_model
from coursekit.provider.connect import provider_model


def build_model(model_name: str | None = None, **kwargs: Any) -> BaseChatModel:
    """Собрать модель. В kwargs идут параметры init_chat_model: temperature, max_tokens и другие."""
    # MODEL_NAME, MODEL_BASE_URL и ключ. В уроке их читают прямо из os.environ.
    settings = load_settings(model_name)

    # 1. Провайдер настроен: отвечает настоящая модель. В уроке это вызов init_chat_model.
    model = provider_model(settings, **kwargs)

    # 2. Провайдера нет: берём ответы настоящей модели из recorded_answers.json рядом со скриптом.
    if model is None:
        model = recorded_model(settings, model_name, **kwargs)

    # 3. Нет и записи: отвечает имитация. Она же отвечает на запрос, которого в записи не нашлось.
    if model is None:
        model = offline_model(settings, model_name, **kwargs)

    return model


def gateway_kwargs() -> dict[str, Any]:
    """Вернуть адрес и ключ шлюза для скриптов, которые вызывают init_chat_model сами."""
    settings = load_settings()
    if not settings.base_url:
        return {}
    return {
        "model_provider": "openai",
        "base_url": settings.base_url,
        "api_key": settings.key_to_send(),
    }
