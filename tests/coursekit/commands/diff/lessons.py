"""Builds true examples from parts, for the tests of what holds for any lesson."""

from dataclasses import dataclass

ANSWER = "Шаги:\n1. вымыть\n\n2. нарезать"
ASKS = "from course_model import build_model; answer = build_model().invoke('?').text"
WORDS = [
    "склад",
    "ящик",
    "вес",
    "итог",
    "рейс",
    "порт",
    "мост",
    "цена",
    "курс",
    "день",
    "зона",
    "план",
]


@dataclass
class Statement:
    code: str
    shown: list[str]  # what the lesson shows of its output
    is_plain: bool = False


def plain(label, value):
    return Statement(f"print('{label}:', {value})", [f"{label}: {value}"], is_plain=True)


def statement(chance, label):
    log = f"print('ВНИМАНИЕ, повтор {label}', file=sys.stderr)"
    return chance.choice(
        [
            *[plain(label, chance.randrange(100))] * 5,
            Statement(f"print()\nprint('{label}')", ["", label]),
            Statement(log, [f"ВНИМАНИЕ, повтор {label}"]),
            Statement(log, []),
            Statement(f"print('{label} за', 17, 'минут')", [f"{label} за […] минут"]),
            Statement(f"print('{label}\\nАБВ\\n\\nГДЕ\\n{label}!')", [label, "[…]", f"{label}!"]),
            Statement(f"print('{label} [1, [...]]')", [f"{label} [1, [...]]"]),
            Statement(f"print('{label} —', answer)", [f"{label} — Шаги: […]"]),
            Statement(f"print('{label} —', answer)", [f"{label} — Шаги:", "[вывод подрезан: всё]"]),
        ]
    )


def fence(language, lines, markup="```"):
    return [markup + language, *lines, markup]


def marked(lines):
    return ["# Вывод:", *(f"# {line}".rstrip() for line in lines)]


SKIP = "<!-- coursekit: skip -->"
FRAGMENT = fence("python", ["LIMIT = 2"])
# What stands between a listing and its output, and whether --update may still write there.
BETWEEN = [
    *[([], True)] * 3,
    (["Запустите:", *fence("sh", ["uv run main.py"])], True),
    (["Обратите внимание:", SKIP, *FRAGMENT], True),
    (["Обратите внимание:", *FRAGMENT], False),
]
AFTER = [
    [],
    ["Всё дело в строке:", *FRAGMENT],
    ["Если заменить число, получится:", *fence("text", ["иной вывод", "вторая строка"])],
    ["## Отступление", *fence("", ["чужой вывод"])],
]


class Example:
    def __init__(self, chance, name):
        self.name = name
        self.labels = chance.sample(WORDS, 7)
        self.statements = [statement(chance, label) for label in self.labels[2:]]
        self.statements.insert(chance.randrange(6), plain(self.labels[1], 7))
        self.form = chance.choice(["one fence", "goes on", "marked", "text", "json", "", "tildes"])
        self.between, self.may_be_rewritten = chance.choice(BETWEEN)
        if self.form in ("one fence", "goes on"):
            self.between, self.may_be_rewritten = [], self.form == "one fence"
        self.after, self.margin = chance.choice(AFTER), chance.choice(["", "", "    ", "> "])
        self.code = self.shown = self.statements

    def lines(self):
        code = ["import sys", ASKS, "LIMIT = 2"]
        code += [line for item in self.code for line in item.code.split("\n")]
        output = [line for item in self.shown for line in item.shown]
        if self.form == "one fence":
            body = fence("python", code + marked(output))
        elif self.form == "goes on":
            body = fence("python", [*code, *marked(output), "", "# ещё замечание", "LIMIT = 3"])
        elif self.form == "marked":
            body = fence("python", code) + self.between + fence("text", marked(output))
        else:
            shown = fence("", output, "~~~") if self.form == "tildes" else fence(self.form, output)
            body = [*fence("python", code), *self.between, "Вывод:", *shown]
        body = [(self.margin + line).rstrip() for line in body]
        return [f"## Пример {self.name}", "", *body, "", *self.after, ""]

    def edit_the_code(self, chance):
        """Add a `print`, or remove or change one."""
        at = chance.choice([i for i, item in enumerate(self.statements) if item.is_plain])
        before, after = self.statements[:at], self.statements[at + 1 :]
        label, kind = self.statements[at].shown[0].partition(":")[0], chance.randrange(4)
        if kind == 0:
            at = chance.randrange(len(self.statements) + 1)
            before, after = self.statements[:at], self.statements[at:]
        new = [[plain(self.labels[0], 5)], [plain(self.labels[0], 5)], [plain(label, 777)], []]
        self.code = [*before, *new[kind], *after]
