"""The cheapest way to lay a pattern with gaps over a sequence.

difflib cannot do this: it has no element that stands for any number of others.
"""

import heapq
import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
# Indexes into the pattern and into the sequence; None where one has no partner.
Step = tuple[int | None, int | None]
Origin = tuple[int, int, Step | None]


def align(
    pattern: Sequence[T | None],
    length: int,
    pair_cost: Callable[[T | None, int], float | None],
    extra_cost: Callable[[int], float],
) -> list[Step]:
    """None in the pattern is a gap. A pair whose cost is None cannot be made.

    Leaving out an element of the pattern costs 1. This is Dijkstra's search, so a sequence
    that fits is passed over once.
    """
    came_from: dict[tuple[int, int], Origin] = {}
    queue: list[tuple[float, int, int, int, Origin]] = [(0, 0, 0, 0, (0, 0, None))]
    order = itertools.count(1)  # among equal costs, first come first served
    while (len(pattern), length) not in came_from:
        cost, _, i, j, origin = heapq.heappop(queue)
        if (i, j) in came_from:
            continue
        came_from[i, j] = origin
        moves: list[tuple[float | None, int, int, Step | None]] = []
        if i < len(pattern):
            gap = pattern[i] is None
            if j < length:
                moves.append((pair_cost(pattern[i], j), i if gap else i + 1, j + 1, (i, j)))
            moves.append((0, i + 1, j, None) if gap else (1, i + 1, j, (i, None)))
        if j < length:
            moves.append((extra_cost(j), i, j + 1, (None, j)))
        for price, next_i, next_j, step in moves:
            if price is not None:
                heapq.heappush(queue, (cost + price, next(order), next_i, next_j, (i, j, step)))

    steps, i, j = [], len(pattern), length
    while (i, j) != (0, 0):
        i, j, step = came_from[i, j]
        if step:
            steps.append(step)
    return steps[::-1]
