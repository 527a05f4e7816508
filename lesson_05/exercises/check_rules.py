"""Что должно получиться в каждом упражнении. Этот файл править не нужно, и ответов в нём нет.

Подсказку проверка даёт, только пока видит ту ошибку, с которой упражнение начиналось.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

from check_model import ANSWER, Listener, counted, printed, received
from langchain.agents.middleware import ModelRequest
from langchain.messages import HumanMessage, SystemMessage
from langchain_core import exceptions
from langchain_core.messages import BaseMessage

RULES = "Не называйте цен."
QUESTION = "Что нового?"
MARK = "Метка проверки."
EXAMPLES = ["всё пришло вовремя", "ХВАЛИТ", "коробка помята", "РУГАЕТ"]
# Так выглядят объект, словарь и None, которые попали в строку вместо своего текста.
NOT_TEXT = re.compile(r"""\w=['"{\[]|[{\[]['"{]|\bNone\b""")

Solution = Callable[..., Any]


class NotYet(Exception):
    def __init__(self, difference: str, hint: str = "") -> None:
        super().__init__(difference)
        self.hint = hint


class Edit(NamedTuple):
    """Промпт до и после request.override, и успел ли к этому времени ваш код что-то напечатать."""

    before: str
    after: str
    was_printed: bool


@contextmanager
def prompt_edits(mark: str = "") -> Iterator[list[Edit]]:
    """Запоминать правки промпта. К каждой можно дописать метку, которой ваш код не знает."""
    edits: list[Edit] = []
    override = ModelRequest.override

    def remember(request: ModelRequest, **changes: Any) -> ModelRequest:
        new = override(request, **changes)
        before, after = request.system_prompt or "", new.system_prompt or ""
        edits.append(Edit(before, after, bool(printed.getvalue())))
        if mark:
            return override(new, system_message=SystemMessage(f"{after} {mark}"))
        return new

    with patch.object(ModelRequest, "override", remember):
        yield edits


def send(agent: Any, messages: list[BaseMessage], **context: str) -> tuple[str, list[Any], Any]:
    """Запустить агента. Вернуть промпт, остальные сообщения запроса и сообщения состояния."""
    before = len(received)
    try:
        state = agent.invoke({"messages": messages}, context=context or None)
    except AttributeError as error:  # LangChain ищет result в том, что вернула обёртка
        if error.name != "result":
            raise
        what = "запрос" if isinstance(error.obj, ModelRequest) else type(error.obj).__name__
        returned = "ничего не вернула" if error.obj is None else f"вернула {what}"
        raise NotYet(f"обёртка {returned}, а должна вернуть ответ, который даёт handler.") from None
    if len(received) != before + 1:
        raise NotYet(f"на один вопрос нужен один запрос, а их было {len(received) - before}.")
    system = [message for message in received[-1] if isinstance(message, SystemMessage)]
    if received[-1][: len(system)] != system:
        raise NotYet("системное сообщение стоит не в начале запроса.")
    prompt = " ".join(message.text for message in system)
    if NOT_TEXT.search(prompt):
        raise NotYet("в промпт попал не текст, а запись объекта Python.")
    return prompt, received[-1][len(system) :], state["messages"]


def prompt_for(agent: Any, **context: str) -> str:
    prompt, talk, _ = send(agent, [HumanMessage(QUESTION)], **context)
    if [(message.type, message.text) for message in talk] != [("human", QUESTION)]:
        raise NotYet(f"после промпта модель должна получить только вопрос «{QUESTION}».")
    return prompt


def expect_once(text: str, prompt: str, hint: str = "") -> None:
    if text not in prompt:
        raise NotYet(f"нет «{text}» в системном сообщении.", hint)
    if prompt.count(text) > 1:
        raise NotYet(f"«{text}» стоит в системном сообщении не один раз.")


def expect_rules_and_project(agent: Any, if_replaced: str = "", if_unsent: str = "") -> list[Edit]:
    with prompt_edits() as edits:
        for project, other in (("Маяк", "Компас"), ("Компас", "Маяк")):
            prompt = prompt_for(agent, project=project)
            was_replaced = any(RULES in edit.before and RULES not in edit.after for edit in edits)
            expect_once(RULES, prompt, if_replaced if was_replaced else "")
            was_written = any(project in edit.after for edit in edits)
            expect_once(project, prompt, if_unsent if was_written else "")
            if other in prompt:
                raise NotYet(f"запуск с проектом «{project}» получил и чужой проект, «{other}».")
    return edits


def parameter(make_agent: Solution) -> None:
    try:
        agent = make_agent(Listener())
    except TypeError as error:
        if "create_agent() got an unexpected keyword" not in str(error):
            raise
        hint = "сравните вызов create_agent с примером 01. Какими именами там названы аргументы?"
        raise NotYet("агент не создан.", hint) from error
    expect_once(RULES, prompt_for(agent))


def lost_rules(make_agent: Solution) -> None:
    hint = (
        "что стало со статическим промптом в примере 04? Чем оказалась строка из @dynamic_prompt?"
    )
    expect_rules_and_project(make_agent(Listener()), if_replaced=hint)


def observer(make_agent: Solution) -> None:
    agent = make_agent(Listener())
    edits = expect_rules_and_project(agent)
    hint = ""
    if edits and edits[0].was_printed:
        hint = "запрос идёт по списку middleware слева направо. Что с ним уже было до печати?"
    shown = printed.getvalue()
    if shown.count(RULES) < 2 or "Маяк" not in shown or "Компас" not in shown:
        raise NotYet("напечатано не то, что получила модель.", hint)
    with prompt_edits(MARK):
        prompt_for(agent, project="Маяк")
    if MARK not in printed.getvalue():
        raise NotYet(f"мы дописали в последний запрос «{MARK}», а в печати её нет.", hint)


def lost_block(make_agent: Solution) -> None:
    hint = "какой запрос получает handler? Прочитайте в примере 05 комментарий про override."
    expect_rules_and_project(make_agent(Listener()), if_unsent=hint)


def role(make_agent: Solution) -> None:
    agent, rights = make_agent(Listener()), {"viewer": "только чтение", "editor": "можно править"}
    # Роли идут не по очереди: иначе хватило бы менять переменную после каждого запуска.
    roles = ["viewer", "editor", "editor", "viewer"]
    prompts = [prompt_for(agent, role=name) for name in roles]
    hint = "роль приходит с каждым запуском. Откуда её берёт промпт в примере 04, а откуда ваш?"
    if len(set(prompts)) == 1 and sum(text in prompts[0] for text in rights.values()) == 1:
        raise NotYet("обе роли получили одни и те же права.", hint)
    for number, (name, prompt) in enumerate(zip(roles, prompts, strict=True), start=1):
        expect_once("Вы помощник команды.", prompt)
        for other, text in rights.items():
            if other != name and text in prompt:
                raise NotYet(f"запуск {number} был от {name}, а получил чужие права: «{text}».")
        expect_once(rights[name], prompt)


def examples(make_agent: Solution) -> None:
    agent = make_agent(Listener())
    state: list[BaseMessage] = []
    runs = []
    for question in ("курьер опоздал", "спасибо за подарок"):
        asked = [*state, HumanMessage(question)]
        prompt, talk, state = send(agent, asked)
        runs.append((asked, prompt, talk))
    if any(message.text in EXAMPLES for message in state):
        hint = "состояние живёт весь разговор. Как пример 07 меняет только один запрос?"
        raise NotYet("примеры остались в состоянии.", hint)
    for asked, prompt, talk in runs:
        expect_once("Оцените отзыв одним словом.", prompt)
        conversation = [(message.type, message.text) for message in asked]
        if [(message.type, message.text) for message in talk[-len(asked) :]] != conversation:
            raise NotYet("запрос должен кончаться всем разговором, от первого отзыва до нового.")
        opening = [prompt, *(message.text for message in talk[: -len(asked)])]
        if re.findall("|".join(EXAMPLES), " ".join(opening)) != EXAMPLES:
            raise NotYet("перед разговором нужны обе пары примеров, по порядку и по одному разу.")


def usage(input_tokens: Solution) -> None:
    for number, question in enumerate(("Сколько задач открыто?", "А сейчас сколько?"), start=1):
        before = len(counted)
        returned = input_tokens(Listener(), question)
        own = counted[before:]
        if len(own) != 2:
            raise NotYet("в прогоне должно быть два запроса: до инструмента и после него.")
        if returned != sum(own):
            hint = ""
            if returned == sum(counted):
                hint = "это расход обоих прогонов. Где создаётся обработчик в примере 03 и почему?"
            spent = f"{own[0]} + {own[1]} = {sum(own)} входных токенов"
            raise NotYet(f"прогон {number} потратил {spent}, а функция вернула {returned}.", hint)


class NoCreditError(exceptions.ModelError):
    """У провайдера бывают и свои сбои, которых нет в списке LangChain."""


def failure(print_answer: Solution) -> None:
    print_answer(Listener(), QUESTION)
    if ANSWER not in printed.getvalue():
        raise NotYet("когда сбоя нет, ответ модели должен быть напечатан.")
    known = [exceptions.ModelInvalidRequestError, exceptions.ModelTimeoutError]
    for kind in (*known, exceptions.ModelAuthenticationError, NoCreditError):
        try:
            print_answer(Listener(failure=kind("так задумано проверкой")), QUESTION)
        except kind as error:
            hint = (
                "у всех сбоев провайдера один класс-родитель, и лежит он в том же модуле. "
                "Его имя покажет print(ModelInvalidRequestError.__bases__)."
            )
            raise NotYet(f"сбой {kind.__name__} не пойман.", hint) from error
        if kind.__name__ not in printed.getvalue():
            raise NotYet(f"при сбое не напечатан его тип, {kind.__name__}.")
    try:
        print_answer(Listener(failure=NameError("name 'promt' is not defined")), QUESTION)
    except NameError:
        return
    raise NotYet("мы изобразили опечатку в скрипте, NameError, и except спрятал её.")


WITH_PROJECT = f"в системном сообщении есть и правило «{RULES}», и проект этого запуска."
EXERCISES: dict[int, tuple[Callable[[Solution], None], str]] = {
    1: (parameter, f"модель получает правило «{RULES}» в системном сообщении."),
    2: (lost_rules, WITH_PROJECT),
    3: (observer, "модель получает правило и проект запуска, и то же самое печатает наблюдатель."),
    4: (lost_block, WITH_PROJECT),
    5: (role, "после первой фразы промпта у viewer «только чтение», а у editor «можно править»."),
    6: (examples, "модель получает примеры по одному разу, за ними разговор. В состоянии их нет."),
    7: (usage, "функция возвращает входные токены всех запросов своего прогона, и только его."),
    8: (failure, "при любом сбое провайдера напечатан его тип, а ошибка скрипта не спрятана."),
}
