"""Why a script was not recorded: in English for `diff`, and in Russian for `run`."""

from enum import Enum


class Refusal(Enum):
    SCRIPT_FAILED = "it fails:", "скрипт упал."
    NEEDS_PACKAGE = "it needs a package:", "скрипту нужен пакет."
    REQUEST_FAILED = (
        "it goes on after a failed request, and a recording holds no failures. The failure:",
        "скрипт продолжает работу после сбоя запроса, а сбои в запись не входят. Сбой:",
    )
    DECLINED = "the model refused to answer.", "модель отказалась отвечать."
    NETWORK = (
        "it needs the network, as embeddings do, and only a chat model's answers are recorded.",
        "скрипту нужна сеть, например для эмбеддингов, а записываются только ответы чат-модели.",
    )
    EMPTY = (
        "the model gave an answer with no text and no call; raise MODEL_MAX_TOKENS.",
        "модель вернула пустой ответ. Увеличьте MODEL_MAX_TOKENS.",
    )
    UNFINISHED = (
        "a stream ended with no finish_reason, so it may be half an answer.",
        "поток кончился без finish_reason, ответ может быть оборван.",
    )
    FILTERED = "the provider's filter replaced an answer.", "ответ заменил фильтр провайдера."
    SEVERAL_ANSWERS = (
        "it asks for several answers at once (n), and a recording keeps one for each request.",
        "скрипт просит несколько ответов сразу (n), а запись хранит по одному на запрос.",
    )
    KEYBOARD = "it reads the keyboard.", "скрипт ждёт ввода через input()."
    OTHER_REQUEST = (
        "a replay sends a request that the live run did not.",
        "при повторе скрипт шлёт другой запрос:",
    )
    OTHER_DAY = (
        "its requests change with the day or from run to run.",
        "в другой день или при новом запуске запрос другой: нет ли в нём random или set?",
    )
    REPLAY_FAILED = "with no key or network, its replay fails:", "без ключа и сети скрипт падает."
    FEWER_REQUESTS = (
        "with no key or network it leaves out some of its requests.",
        "без ключа и сети скрипт отправляет не все запросы.",
    )
    OTHER_OUTPUT = "a replay prints otherwise:", "у студента вывод был бы другим:"


class NotRecorded(Exception):
    def __init__(self, refusal: Refusal, detail: str = "", line: int | None = None) -> None:
        super().__init__(refusal, detail, line)  # so that it can be sent between processes
        self.line, self.needs_package = line, refusal is Refusal.NEEDS_PACKAGE
        self.in_english, self.in_russian = (f"{text} {detail}".strip() for text in refusal.value)

    def __str__(self) -> str:
        return self.in_english
