MODEL = [
    *("Counter.wrap_model_call: вход", "Watcher.wrap_model_call: вход"),
    *("Watcher.wrap_model_call: выход", "Counter.wrap_model_call: выход"),
    *("Watcher.after_model", "Counter.after_model"),
]


def test_output(example):
    assert [line.strip() for line in example("extra_hooks")] == [
        *("Counter.before_agent", "Watcher.before_agent"),
        *("Counter.before_model, model_calls=0", "Watcher.before_model, model_calls=1", *MODEL),
        *("Counter.wrap_tool_call: вход", "Watcher.wrap_tool_call: вход", "инструмент save_note"),
        *("Watcher.wrap_tool_call: выход", "Counter.wrap_tool_call: выход"),
        *("Counter.before_model, model_calls=1", "Watcher.before_model, model_calls=2", *MODEL),
        *("Watcher.after_agent", "Counter.after_agent", "", "СОСТОЯНИЕ ПОСЛЕ ПРОГОНА"),
        *("model_calls, от хука: 2", "note, от инструмента: купить кофе"),
    ]
