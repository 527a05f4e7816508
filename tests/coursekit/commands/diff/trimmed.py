"""Builds an example whose output is trimmed with gaps, and then edits its code."""

from dataclasses import dataclass, replace

from tests.coursekit.commands.diff.lessons import WORDS, fence, marked

GAP = "[…]"
LABELS = [word + ending for word in WORDS for ending in ("", "ы", "ик", "ам")]
FORMS = ["{} {}", "{}: {}", "  {} = {} шт.", "{} за день: {}", "[{}] {:>5}"]


@dataclass(frozen=True)
class Print:
    key: int  # stays through the edits
    form: str
    label: str
    number: int

    def __str__(self):
        return self.form.format(self.label, self.number)


class Trimmed:
    def __init__(self, chance, name):
        self.name, self._chance = name, chance
        self._labels = chance.sample(LABELS, len(LABELS))
        self.old = [self._print() for _ in range(chance.randint(4, 14))]
        hidden = set()
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(self.old))
            hidden.update(self.old[start : start + chance.randint(1, 4)])
        self.hidden, self.block = hidden, []
        for item in self.old:
            if item not in hidden:
                self.block.append(item)
            elif self.block[-1:] != [GAP]:
                self.block.append(GAP)
        self.new, self.may_be_refused = list(self.old), False
        for item in chance.sample(self.old, chance.randint(1, 3)):
            self._edit(item)

    def _print(self):
        label, number = self._labels.pop(), self._chance.randrange(2000)
        return Print(len(self._labels), self._chance.choice(FORMS), label, number)

    def _edit(self, item):
        at, kind = self.new.index(item), self._chance.randrange(7)
        if kind < 2:
            self.new[at] = replace(item, number=self._chance.randrange(-9, 99_999))
        elif kind == 2:
            self.new.insert(at + self._chance.randrange(2), self._print())
        elif kind == 6:
            self.new.insert(self._chance.randrange(len(self.new)), self.new.pop(at))
            self.may_be_refused = True
            self.hidden = set()  # a line that has moved may stand among the shown ones
        else:
            longer = replace(item, label=f"{item.label} всего")
            self.new[at : at + 1] = [[longer], [replace(item, label=self._labels.pop())], []][
                kind - 3
            ]
            if item in self.block:
                place = self.block.index(item)
                self.may_be_refused |= GAP in self.block[max(place - 1, 0) : place + 2]

    def lines(self):
        code = ["x = 1", *(f"print({str(item)!r})" for item in self.new)]
        return [f"## Пример {self.name}", *fence("python", code + marked(map(str, self.block))), ""]

    def faults_in(self, lines):
        """Return each line that the updated example should show and does not, or the reverse."""
        shown = [line[2:] for line in lines[lines.index("# Вывод:") + 1 : lines.index("```")]]
        was_shown = {item.key for item in self.block if item != GAP}
        was_hidden = {item.key for item in self.hidden}
        faults = [item for item in self.new if item.key in was_shown and str(item) not in shown]
        faults += [item for item in self.new if item.key in was_hidden and str(item) in shown]
        return faults if shown.count(GAP) == self.block.count(GAP) else [GAP]
