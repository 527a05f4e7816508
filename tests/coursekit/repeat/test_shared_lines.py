import random

from coursekit.commands.diff.compare import compare
from coursekit.commands.diff.expected import Line
from coursekit.commands.diff.parse import Block
from coursekit.repeat.shared_lines import shared_lines


def test_what_is_written_fits_the_replay_and_has_no_word_of_the_live_run_alone():
    chance = random.Random(5)
    for _ in range(300):
        common = ["", "раз", "два", "три четыре"]
        live = chance.choices([*common, "ключ тайна", "тайна"], k=chance.randrange(8))
        replayed = chance.choices([*common, "ключ ***", "пусто"], k=chance.randrange(8))
        written = [line for line, _ in shared_lines(live, replayed)]
        assert "тайна" not in " ".join(written)
        assert not compare(Block(1, "", written), list(map(Line, replayed))).changes
