"""Few-shot: примеры сообщают модели то, чего нет в инструкции.

Коды очередей есть только в примерах. Передаём их двумя способами: текстом в промпте
и парами сообщений. Пары живут один вызов и в состоянии не остаются.

Запуск: python 07_few_shot.py
"""

from collections.abc import Callable, Sequence

from course_model import build_model
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelRequest,
    ModelResponse,
    wrap_model_call,
)
from langchain.messages import AIMessage, AnyMessage, HumanMessage

# Из этой таблицы строятся примеры, и по ней же проверяются ответы.
QUEUES = {"оплата": "Q-14", "доставка": "Q-3", "возврат": "Q-22"}

INSTRUCTION = """\
Вы сортируете обращения в поддержку. Отвечайте одной строкой: категория|срочность|очередь.
Категории: оплата (платежи и чеки), доставка (где заказ, сроки), возврат (вернуть товар).
Срочность: низкая, высокая.
Код очереди зависит от категории."""
# Ещё по одному примеру на категорию, для правки из руководства.
SPARE = {
    "деньги списали дважды": f"оплата|высокая|{QUEUES['оплата']}",
    "можно перенести доставку на субботу?": f"доставка|низкая|{QUEUES['доставка']}",
    "прислали брак, верните деньги": f"возврат|высокая|{QUEUES['возврат']}",
}
EXAMPLES = {
    "не приходит чек на почту": f"оплата|низкая|{QUEUES['оплата']}",
    "курьер не пришёл во второй раз": f"доставка|высокая|{QUEUES['доставка']}",
    "пришла куртка не того цвета, заберите": f"возврат|низкая|{QUEUES['возврат']}",
}
TICKETS = [
    "оплата не проходит, карта рабочая",
    "когда приедет заказ 4412?",
    "хочу вернуть куртку, размер не подошёл",
]

# Способ первый: примеры текстом в конце промпта.
EXAMPLE_LINES = "\n".join(f"{ticket} -> {answer}" for ticket, answer in EXAMPLES.items())
WITH_EXAMPLES = f"{INSTRUCTION}\n\nПримеры:\n{EXAMPLE_LINES}"

# Способ второй: примеры как разговор, который будто бы уже был.
EXAMPLE_PAIRS: list[AnyMessage] = []
for example_ticket, example_answer in EXAMPLES.items():
    EXAMPLE_PAIRS += [HumanMessage(example_ticket), AIMessage(example_answer)]

Handler = Callable[[ModelRequest], ModelResponse]
last_sent: list[AnyMessage] = []


@wrap_model_call
def inject_examples(request: ModelRequest, handler: Handler) -> ModelResponse:
    return handler(request.override(messages=[*EXAMPLE_PAIRS, *request.messages]))


@wrap_model_call
def remember_request(request: ModelRequest, handler: Handler) -> ModelResponse:
    last_sent[:] = request.messages
    return handler(request)


def check_queue(answer: str) -> str:
    fields = [field.strip() for field in answer.split("|")]
    if len(fields) != 3:
        return "форма ответа другая"
    category, _urgency, queue = fields
    if category not in QUEUES:
        return "категория не из списка"
    return "код из таблицы" if queue == QUEUES[category] else "кода нет в таблице"


def shorten(answer: str) -> str:
    """Обрезать длинный ответ, чтобы таблица не разъехалась."""
    return answer if len(answer) <= 40 else answer[:23] + "..."


def sort_tickets(prompt: str, middleware: Sequence[AgentMiddleware] = ()) -> list[AnyMessage]:
    """Разобрать все обращения и вернуть состояние после последнего."""
    model = build_model(temperature=0, max_tokens=1024)
    agent = create_agent(model, system_prompt=prompt, middleware=middleware)
    verdicts = []
    for ticket in TICKETS:
        messages: list[AnyMessage] = agent.invoke({"messages": [HumanMessage(ticket)]})["messages"]
        answer = messages[-1].text.strip()
        # Без ключа на изменённый запрос отвечает имитация. Её промах о промпте ничего не говорит.
        if "simulation" in messages[-1].response_metadata:
            verdict = "имитация, не в счёт"
        else:
            verdict = check_queue(answer)
            verdicts.append(verdict)
        print(f"  {ticket:<38} -> {shorten(answer)!r:<28} {verdict}")
    if verdicts:
        print(f"  ИТОГ: код из таблицы {verdicts.count('код из таблицы')} из {len(verdicts)}")
    else:
        print("  ИТОГ: настоящих ответов нет, считать нечего")
    return messages


def show(messages: list[AnyMessage]) -> None:
    for message in messages:
        print(f"  {type(message).__name__:<14} {message.text!r}")
    print("  всего сообщений:", len(messages))


def main() -> None:
    print("ГДЕ ЛЕЖАТ КОДЫ ОЧЕРЕДЕЙ")
    for category, queue in QUEUES.items():
        print(f"  {category:<10} {queue}")
    code = QUEUES["оплата"]
    print(f"  код {code} в инструкции:            {code in INSTRUCTION}")
    print(f"  код {code} в инструкции с примерами: {code in WITH_EXAMPLES}")
    print(f"  код {code} в парах сообщений:        {any(code in m.text for m in EXAMPLE_PAIRS)}")

    print("\nОДНА ИНСТРУКЦИЯ")
    sort_tickets(INSTRUCTION)
    print("\nПРИМЕРЫ ТЕКСТОМ")
    sort_tickets(WITH_EXAMPLES)
    print("\nПРИМЕРЫ СООБЩЕНИЯМИ")
    state_messages = sort_tickets(INSTRUCTION, [inject_examples, remember_request])

    # Здесь семь сообщений, а модель получает восемь: системное в request.messages не входит.
    print("\nЧТО УШЛО В МОДЕЛЬ НА ПОСЛЕДНЕМ ВЫЗОВЕ ТРЕТЬЕГО ВАРИАНТА")
    show(last_sent)
    print("\nЧТО ОСТАЛОСЬ В СОСТОЯНИИ ПОСЛЕ ЭТОГО ЖЕ ВЫЗОВА")
    show(state_messages)


if __name__ == "__main__":
    main()
