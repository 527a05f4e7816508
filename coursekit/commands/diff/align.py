"""The cheapest way to lay two sequences side by side.

difflib cannot do this: it has no element that stands for any number of others.
"""

import heapq
import itertools
from collections.abc import Callable

# How many elements of each sequence lie behind.
Place = tuple[int, int]
# The price of one move, from a place to a neighbour that is one further in either or both.
Price = Callable[[Place, Place], float]

# Past this price the best path so far is taken as settled, which keeps the time linear.
MAX_PRICE = 20


def align(end: Place, price: Price) -> list[Place]:
    """Return the path from (0, 0) to `end`."""
    path = [(0, 0)]
    while path[-1] != end:
        path += _next_stretch(path[-1], end, price)
    return path


def _next_stretch(start: Place, end: Place, price: Price) -> list[Place]:
    """This is Dijkstra's search, so sequences that agree are passed over once."""
    came_from: dict[Place, Place] = {}
    order = itertools.count()  # among equal prices, first come first served
    queue = [(0.0, next(order), start, start)]
    while end not in came_from and queue[0][0] <= MAX_PRICE:
        paid, _, place, previous = heapq.heappop(queue)
        if place in came_from:
            continue
        came_from[place] = previous
        i, j = place
        for step in ((i + 1, j + 1), (i + 1, j), (i, j + 1)):
            if step[0] <= end[0] and step[1] <= end[1] and step not in came_from:
                heapq.heappush(queue, (paid + price(place, step), next(order), step, place))

    place = max(came_from, key=sum)
    stretch = []
    while place != start:
        stretch.append(place)
        place = came_from[place]
    return stretch[::-1]
