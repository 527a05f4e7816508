"""Solutions as edits of the model one. A wrong one starts with the checks that it must fail."""

from datetime import date

from coursekit.base.errors import ROOT

SOLUTION = ROOT / "lesson_05" / "solution_prompt_report.py"
ORDER = "[rules_for_role, add_project, report]"
ROLE = "request.runtime.context.role"
BLOCKS = 'content_blocks=[*system_blocks(request), {"type": "text", "text": text}]'
CALLBACKS = 'config={"callbacks": [usage]}'
NEW_HANDLER = "        usage = UsageMetadataCallbackHandler()\n"
LOOP = "    for context in ("
OBSERVED = "    for block in system_blocks(request):"

AT_ONCE = """
    import concurrent.futures, threading
    both = threading.Barrier(2)
    list(concurrent.futures.ThreadPoolExecutor().map(main, RIGHTS))"""
BASE = "Вы помощник команды. Отвечайте кратко."

STILL_RIGHT = {
    "base_with_no_full_stop": (BASE, "Будь краток"),
    "base_in_both_places": (
        *(BASE, "Будь краток"),
        *("tools=[get_task],", "tools=[get_task], system_prompt=BASE_RULES,"),
    ),
    "project_named_by_a_digit": ('"Портал заявок"', '"2"'),
    "ends_with_input": ("\n    main()", "\n    main()\n    input('Нажмите Enter')"),
    "input_with_a_default": ('PROJECT = "Портал', 'PROJECT = input("Проект: ") or "Портал'),
    "background_thread": (
        "def main() -> None:\n",
        "def tick():\n    while True:\n        print('жду')\n        time.sleep(1)\n"
        "import threading, time\n"
        "def main():\n    threading.Thread(target=tick, daemon=True).start()\n    time.sleep(20)\n",
    ),
    "both_roles_at_once": (
        *('Context("viewer", PROJECT), Context("editor", PROJECT))', "Context(role, PROJECT),)"),
        *("def main() -> None:", "def main(role):"),
        *("    return handler(request)\n", "    both.wait()\n    return handler(request)\n"),
        *("\n    main()", AT_ONCE),
    ),
    "init_chat_model": (
        *("from course_model import build_model", "from langchain.chat_models import *"),
        *("build_model(temp", "init_chat_model('openai:some', temp"),
    ),
    "chat_openai": (
        *("from course_model import build_model", "from langchain_openai import ChatOpenAI"),
        *("build_model(temp", "ChatOpenAI(model='some', api_key='no', temp"),
    ),
    "question_names_the_role": ("HumanMessage(QUESTION)", "HumanMessage(context.role + QUESTION)"),
    "makes_a_folder_and_a_table": (
        "def main() -> None:\n",
        "def main():\n    import os, sqlite3\n    os.mkdir('logs')\n"
        "    os.mkdir(os.path.expanduser('~/a'))\n"
        "    sqlite3.connect('a.db').execute('create table t (x)')\n",
    ),
    "wants_its_settings": (
        "def main() -> None:\n",
        "def main():\n    import os\n"
        "    for name in ('OPENAI_API_KEY', 'MODEL_NAME', 'MODEL_BASE_URL'):\n"
        "        os.getenv(name) or exit(1)\n",
    ),
    "time_to_the_minute": ("{date.today()}", "{__import__('datetime').datetime.now():%F %H:%M}"),
    "editor_reads_and_writes": (
        "только чтение",
        "чтение",
        "можно править задачи",
        "чтение и запись",
    ),
    "editors_rights_as_a_list": (
        "только чтение",
        "чтение",
        "можно править задачи",
        "чтение, запись",
    ),
    "a_template_for_the_answer": ("Отвечайте кратко.", "Отвечайте по шаблону {task_id}: {status}."),
    "blocks_cut_at_60": ("{block.get('text')}", "{block.get('text')[:60]}"),
    "one_step": ("@tool\n", "@tool(return_direct=True)\n"),
}

WRONG = {
    "no_schema": ("R1", "        context_schema=Context,\n", ""),
    "not_a_dataclass": (
        "R1",
        *("@dataclass\nclass Context:", "class Context(NamedTuple):"),
        *("import Literal", "import Literal, NamedTuple"),
    ),
    "role_from_a_global": (
        "R1 R2",
        *(ROLE, "ROLE"),
        *(NEW_HANDLER, f"{NEW_HANDLER}        globals()['ROLE'] = context.role\n"),
    ),
    "no_decorator": (
        "R2",
        "@dynamic_prompt\ndef rules_for_role(request: Request) -> str:\n    return ",
        "@wrap_model_call\ndef rules_for_role(request, handler):\n"
        "    return handler(request.override(system_prompt=text(request)))\n"
        "def text(request):\n    return ",
    ),
    "base_left_in_system_prompt": (
        "R2 C2 C3",
        *("{BASE_RULES} ", ""),
        *("tools=[get_task],", "tools=[get_task], system_prompt=BASE_RULES,"),
    ),
    "rights_open_alike_and_the_base_is_lost": (
        "R2 C2 C3",
        *("{BASE_RULES} ", "Этому пользователю выданы такие "),
        *("tools=[get_task],", "tools=[get_task], system_prompt=BASE_RULES,"),
    ),
    "base_is_lost_and_another_sentence_is_shared": (
        "R2",
        *("{BASE_RULES} ", "Учитывайте права. "),
        *("tools=[get_task],", "tools=[get_task], system_prompt=BASE_RULES,"),
    ),
    "base_in_braces": (
        "R2",
        f'f"{{BASE_RULES}} {{RIGHTS[{ROLE}]}}"',
        f'"{{BASE_RULES}} " + RIGHTS[{ROLE}]',
    ),
    "all_in_braces": ("R2 C3", 'f"{BASE_RULES} ', '"{BASE_RULES} '),
    "no_rights_for_the_viewer": ("R2", "только чтение", ""),
    "nor_after_rules_that_speak_of_reading": (
        "R2",
        *("Отвечайте кратко.", "Внимательно читайте вопрос"),
        *("Права пользователя: только чтение.", ""),
    ),
    "nor_in_the_middle": ("R2", "только чтение.", ". Всё.", "править задачи.", "править. Всё."),
    "editor_only_reads_and_edits": ("R2", "можно править задачи", "только чтение, можно править"),
    "role_with_no_rights": ("R2", "только чтение", "viewer", "можно править задачи", "editor"),
    "viewer_gets_more": (
        "R2",
        "только чтение",
        "чтение и запись",
        "можно править задачи",
        "чтение",
    ),
    "appender_drops_the_old_blocks": ("R3 C2 C3", "*system_blocks(request), ", ""),
    "same_rights": ("R2 C3", ROLE, "'viewer'"),
    "rights_swapped": ("R2", ROLE, f"'editor' if {ROLE} == 'viewer' else 'viewer'"),
    "date_joined_as_a_string": ("R3 C2", BLOCKS, "request.system_message.text + text"),
    "appender_first": ("R3 C2", ORDER, "[add_project, rules_for_role, report]"),
    "appender_first_after_a_static_prompt": (
        "R3 C2",
        *(ORDER, "[add_project, rules_for_role, report], system_prompt=BASE_RULES"),
    ),
    "block_put_first": (
        "C2",
        *(BLOCKS, 'content_blocks=[{"type": "text", "text": text}, *system_blocks(request)]'),
    ),
    "old_date": ("R3", "date.today()", "date(2020, 1, 2)"),
    "typed_date": ("R3", "{date.today()}", f"{date.today()}"),
    "time_to_the_second": ("C1", "{date.today()}", "{__import__('datetime').datetime.now():%F %T}"),
    "no_f_prefix": ("R3", 'text = f"Проект', 'text = "Проект'),
    "different_questions": (
        "R6",
        "(QUESTION)",
        "(QUESTION if context.role == 'viewer' else 'Закрой задачу 3')",
    ),
    "rights_swapped_in_other_words": (
        "R2",
        *("только чтение", "может менять и удалять"),
        *("можно править задачи", "ему дано лишь смотреть"),
    ),
    "rights_unclear": (
        "R2",
        "только чтение",
        "уровень один",
        "можно править задачи",
        "уровень два",
    ),
    "missing_else": (
        "R2",
        *(
            f"{{RIGHTS[{ROLE}]}}",
            f"{{RIGHTS['viewer']}} {{RIGHTS['editor'] * ({ROLE} == 'editor')}}",
        ),
    ),
    "override_discarded": (
        "R3 C2",
        "return handler(request.override(system_message=message))",
        "request.override(system_message=message)\n    return handler(request)",
    ),
    "override_discarded_with_no_none_guard": (
        "R3 C2",
        "return handler(request.override(system_message=message))",
        "request.override(system_message=message)\n    return handler(request)",
        *("[*system_blocks(request), ", "[*request.system_message.content_blocks, "),
    ),
    "handler_twice": (
        "R4",
        "    return handler(request)\n",
        "    handler(request)\n    return handler(request)\n",
    ),
    "context_not_passed": (
        "R1 R2 C3",
        *("                context=context,\n", ""),
        *(ROLE, "'viewer'", "request.runtime.context.project", "PROJECT"),
    ),
    "no_project": ("R3", "{request.runtime.context.project}", "наш"),
    "project_from_a_global": ("R3", "request.runtime.context.project", "PROJECT"),
    "observer_first": ("R4", ORDER, "[report, rules_for_role, add_project]"),
    "no_observer": ("R4 C5", ORDER, "[rules_for_role, add_project]"),
    "no_none_guard": ("R4 C5", " if request.system_message else []", ""),
    "no_none_guard_but_a_static_prompt": (
        "R2 R4",
        *(" if request.system_message else []", ""),
        *("tools=[get_task],", "tools=[get_task], system_prompt='Заглушка',"),
    ),
    "first_block_only": ("R4", OBSERVED, OBSERVED.replace(":", "[:1]:")),
    "step_never_grows": ("R4", "шаг {step}", "шаг 1"),
    "step_is_the_length": ("R4", "шаг {step}", "шаг {len(request.messages)}"),
    "date_in_a_wrong_format": ("R3", "{date.today()}", "{date.today():%Y-%d-%M}"),
    "usage_after_the_loop": (
        "R6",
        *("        for tokens in usage", "    for tokens in usage"),
    ),
    "type_typed_in": ("R7", "{type(error).__name__}", "APIError"),
    "right_rights_that_look_swapped": (
        "R2",
        *("только чтение", "редактирование недоступно"),
        *("можно править задачи", "можно редактировать без ограничений"),
    ),
    "first_block_never": ("R4", OBSERVED, OBSERVED.replace(":", "[1:]:")),
    "config_key_misspelt": ("R6", '"callbacks"', '"callback"'),
    "no_step_number": ("R4", "шаг {step}", "шаг"),
    "no_types": ("R4", "{type(message).__name__:<14} ", ""),
    "not_cut": ("R4", "[:60]", ""),
    "cut_short": ("R4", "[:60]", "[:30]"),
    "no_tool": ("R5", "tools=[get_task]", "tools=[]"),
    "two_tools": ("R5", "[get_task]", "[get_task, tool('b', description='b')(lambda x: 'b')]"),
    "one_handler": ("R6", NEW_HANDLER, "", LOOP, NEW_HANDLER[4:] + LOOP),
    "callbacks_as_a_keyword": ("R6", CALLBACKS, "callbacks=[usage]"),
    "usage_summed_by_hand": (
        "R6",
        *(f"                {CALLBACKS},\n", ""),
        "usage.usage_metadata.values()",
        "[__import__('functools').reduce(__import__('langchain_core').messages.ai.add_usage, "
        "[m.usage_metadata for m in state['messages'] if m.type == 'ai'])]",
    ),
    "usage_not_printed": ("R6", "usage.usage_metadata.values()", "[]"),
    "one_role": ("R2 R6 C3", ', Context("editor", PROJECT))', ",)"),
    "misses_a_dropped_connection": (
        "R7",
        *("except ModelError", "except __import__('openai').APIStatusError"),
    ),
    "type_not_printed": ("R7", "{type(error).__name__}: ", ""),
    "goes_on_without_an_answer": ("R7", "            continue\n", ""),
    "prompt_grows": ("C1", '{date.today()}."', "{date.today()}.\" + '!' * len(request.messages)"),
    "system_message_in_state": (
        "C4",
        "[HumanMessage(Q",
        "[SystemMessage('Привет'), HumanMessage(Q",
    ),
    "observer_guesses": (
        "C5",
        *(OBSERVED, f"    print(RIGHTS[{ROLE}])\n{OBSERVED}"),
        *("{block.get('text')}", "{block.get('text')[:35]}"),
    ),
}

# These fail every check. The first item is what the hint must say; N is the line of the edit.
MAIN = '    for context in (Context("viewer"'
ANSWER = '        print("  ответ:"'
FATAL = {
    "syntax": ("SyntaxError в строке N", "def main() -> None:", "def main() -> None"),
    "crash": ("ZeroDivisionError в строке N", MAIN, f"    1 / 0\n{MAIN}"),
    "no_docstring": ("docstring", '    """Узнать состояние задачи по её номеру."""\n', ""),
    "async_tool_under_invoke": ("NotImplementedError", "def get_task", "async def get_task"),
    "no_return": ("report вернул None", "    return handler(request)\n", "    handler(request)\n"),
    "own_bug_hidden": (
        "except скрыл не сбой провайдера, а ошибку скрипта. NameError в строке N",
        *("message.text[:60]", "mesage.text[:60]"),
        *("except ModelError", "except Exception"),
    ),
    "input": ("в строке N: он ждёт ввода", MAIN, f"    while not input(): pass\n{MAIN}"),
    "other_package": ("ModuleNotFoundError в строке N", MAIN, f"    import colourful\n{MAIN}"),
    "file_not_handed_in": ("FileNotFoundError в строке N", MAIN, f"    open('a.txt')\n{MAIN}"),
    "needs_a_key": ("без ключей", MAIN, f"    __import__('os').environ['MY_TOKEN']\n{MAIN}"),
    "checks_for_a_key": (
        "без ключей",
        MAIN,
        f"    __import__('os').getenv('K') or exit(1)\n{MAIN}",
    ),
    "locale": (
        "Error в строке N",
        MAIN,
        f"    __import__('locale').setlocale(0, 'Russian_0')\n{MAIN}",
    ),
    "cp1251_file": ("UnicodeDecodeError", MAIN, f"    'я'.encode('cp1251').decode()\n{MAIN}"),
    "other_system": ("AttributeError", MAIN, f"    __import__('ctypes').windll2\n{MAIN}"),
    "descriptor": ("fileno", MAIN, f"    __import__('sys').stdout.fileno()\n{MAIN}"),
    "optional_import": (
        "NameError",
        "def main() -> None:",
        "try: import colourful\nexcept ImportError: pass\ncolourful.init()\ndef main():",
    ),
    "prints_cp1251": (
        "не в UTF-8",
        MAIN,
        f"    __import__('sys').stdout.reconfigure(encoding='cp1251')\n{MAIN}",
    ),
    "says_why_it_leaves": ("ни разу не обратился", MAIN, f"    return print('Нет .env')\n{MAIN}"),
    "old_parameter": ("create_agent()", "tools=[get_task],", "tools=[get_task], prompt='',"),
    "no_context": ("без контекста", "                context=context,\n", ""),
    "exit": ("sys.exit() в строке N", MAIN, f"    __import__('sys').exit()\n{MAIN}"),
    "exit_halfway": (
        "в строке N с кодом 0, сделав прогонов: 1",
        ANSWER,
        f"        raise SystemExit\n{ANSWER}",
    ),
    "hard_exit": (
        "с кодом 3. Так бывает после os._exit()",
        MAIN,
        f"    __import__('os')._exit(3)\n{MAIN}",
    ),
    "flood": ("в строке N: он напечатал больше", MAIN, f"    while 1: print('я' * 999)\n{MAIN}"),
    "forgotten_global": (
        "Напишите в её начале: global steps",
        *('    print(f"  шаг {step}")', "    steps += 1"),
        *("PROJECT = ", "steps = 0\nPROJECT = "),
    ),
    "forgotten_nonlocal_behind_except": (
        "Напишите в её начале: nonlocal steps",
        "def main() -> None:\n",
        "def main():\n    steps = 0\n    @wrap_model_call\n    def count(request, handler):\n"
        "        steps = steps + 1\n        return handler(request)\n",
        *("add_project, report]", "add_project, count, report]"),
        *("except ModelError", "except Exception"),
    ),
    "unbound_on_this_machine": (
        "дело в проверке",
        MAIN,
        f"    if __import__('os').getenv('K'): PROJECT = 'А'\n    print(PROJECT)\n{MAIN}",
    ),
    "context_on_the_request": ("Пишите request.runtime.context", ROLE, "request.context.role"),
    "misspelt_attribute": ("нет атрибута txt. Есть похожие: text", "message.text[", "message.txt["),
    "function_as_the_prompt": (
        "Пометьте её @dynamic_prompt",
        *("tools=[get_task],", "tools=[get_task], system_prompt=system_blocks,"),
    ),
    "usage_read_without_the_models_name": (
        "имена моделей",
        *("usage.usage_metadata.values()", "[usage.usage_metadata]"),
    ),
    "usage_read_by_the_authors_model": (
        "дело в проверке",
        *("usage.usage_metadata.values()", "[usage.usage_metadata['gpt-5']]"),
    ),
    "no_dataclass": ("Поставьте над ним @dataclass", "@dataclass\n", ""),
    "never_started": ("ни разу не обратился", "\n    main()", "\n    main"),
}
FOR_REVIEW = {"rights_unclear", "input", "other_package", "file_not_handed_in", "needs_a_key"}
FOR_REVIEW |= {"checks_for_a_key", "hard_exit", "flood", "exit", "exit_halfway", "locale"}
FOR_REVIEW |= {"cp1251_file", "other_system", "descriptor", "optional_import", "prints_cp1251"}
FOR_REVIEW |= {"rights_swapped", "rights_swapped_in_other_words", "right_rights_that_look_swapped"}
FOR_REVIEW |= {"says_why_it_leaves", "unbound_on_this_machine", "missing_else"}
FOR_REVIEW |= {"usage_read_by_the_authors_model", "base_is_lost_and_another_sentence_is_shared"}
FOR_REVIEW |= {"base_in_braces", "no_rights_for_the_viewer", "nor_in_the_middle"}
FOR_REVIEW |= {"nor_after_rules_that_speak_of_reading"}
FOR_REVIEW |= {"editor_only_reads_and_edits", "viewer_gets_more", "role_with_no_rights"}


def edited(*edits):
    source = SOLUTION.read_text(encoding="utf-8")
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return source
