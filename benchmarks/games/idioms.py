"""Twenty ways in which game code is written. Each has a true promise, and a false one that only a rare input breaks."""

import bisect
import heapq
import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from enum import Enum

from ruleproof import contract, ints

ANY = ints(0, 1_000_000)


@dataclass
class Tank:
    fuel: int
    spent: list = field(default_factory=list)

    def burn(self, amount):
        used = min(self.fuel, amount)
        self.fuel -= used
        self.spent.append(used)
        return self


class Blade:
    def __init__(self, edge):
        self.edge = edge

    def cut(self, armour):
        return max(0, self.edge - armour)


class Axe(Blade):
    def cut(self, armour):
        return super().cut(armour // 2) + 1


class BrokeError(Exception):
    pass


class Stance(Enum):
    LOW = 1
    HIGH = 2


def in_place(a, b):
    tank = Tank(a).burn(b).burn(7)
    return tank.fuel + sum(tank.spent)


def inherited(a, b):
    return (Axe(a) if b % 2 else Blade(a)).cut(b)


def shared(a, b):
    first = Tank(a)
    second = first if b > 500 else Tank(a)
    second.burn(b)
    return first.fuel


def own_error(a, b):
    try:
        if b > a:
            raise BrokeError
        return a - b
    except BrokeError:
        return a


def generated(a, b):
    def waves():
        for wave in range(4):
            yield a + wave * b

    return sum(waves())


def stock(a, b):
    store = {"ore": a}
    store["bar"] = store.get("bar", 0) + store.pop("ore") // 3
    store.setdefault("gem", b)
    return sum(store.values())


def counted(a, b):
    bag = Counter(["key", "key"])
    bag["key" if a > b else "map"] += a
    return bag["key"] + bag["map"]


def grouped(a, b):
    lanes = defaultdict(list)
    for unit in (a, b, a + b):
        lanes[unit % 2].append(unit)
    return sum(lanes[0]) + sum(lanes[1])


def recent(a, b):
    hits = deque(maxlen=2)
    for hit in (5, a, b):
        hits.append(hit)
    return sum(hits)


def soonest(a, b):
    events = []
    for time in (a + 9, b + 9, 900_000):
        heapq.heappush(events, time)
    return heapq.heappop(events)


def badges(a, b):
    earned = set()
    for score in (a, b):
        earned.add("gold" if score > 9000 else "tin")
    return a + len(earned)


def ranked(a, b):
    party = [Blade(a), Blade(b), Blade(40)]
    party.sort(key=lambda blade: -blade.edge)
    return party[0].edge - party[1].edge


def tiered(a, b):
    return b + bisect.bisect([100, 2500, 70_000], a)


def matched(a, b):
    match Stance.HIGH if a > b else Stance.LOW:
        case Stance.HIGH:
            return 2 * a - b
        case _:
            return b


def closed_over(a, b):
    total = 0

    def earn(amount):
        nonlocal total
        total += amount

    earn(a)
    earn(2 * b)
    return total


def regenerated(a, b):
    for _ in range(300):
        a += 2
    return a + b


def halved(a, b):
    while a > b + 1:
        a //= 2
    return a


def scaled(a, b):
    return int(a * 1.15) + b


def rooted(a, b):
    return math.isqrt(a) + b


def levelled(a, b):
    return int(math.sqrt(a / 50)) + b


@contract(a=ANY, b=ANY)
def true_in_place(a, b):
    return in_place(a, b) == a


@contract(a=ANY, b=ANY)
def false_in_place(a, b):
    return in_place(a, b) != 3 * b + 41_017


@contract(a=ANY, b=ANY)
def true_inherited(a, b):
    return inherited(a, b) <= a + 1


@contract(a=ANY, b=ANY)
def false_inherited(a, b):
    return inherited(a, b) != 2 * b + 41_017


@contract(a=ANY, b=ANY)
def true_shared(a, b):
    return shared(a, b) <= a


@contract(a=ANY, b=ANY)
def false_shared(a, b):
    return shared(a, b) != 2 * b + 41_017


@contract(a=ANY, b=ANY)
def true_own_error(a, b):
    return own_error(a, b) >= 0


@contract(a=ANY, b=ANY)
def false_own_error(a, b):
    return own_error(a, b) != 2 * b + 41_017


@contract(a=ANY, b=ANY)
def true_generated(a, b):
    return generated(a, b) >= 4 * a


@contract(a=ANY, b=ANY)
def false_generated(a, b):
    return generated(a, b) != 11 * b + 41_017


@contract(a=ANY, b=ANY)
def true_stock(a, b):
    return stock(a, b) <= a + b


@contract(a=ANY, b=ANY)
def false_stock(a, b):
    return stock(a, b) != 3 * b + 41_017


@contract(a=ANY, b=ANY)
def true_counted(a, b):
    return counted(a, b) == a + 2


@contract(a=ANY, b=ANY)
def false_counted(a, b):
    return counted(a, b) != 3 * b + 41_017


@contract(a=ANY, b=ANY)
def true_grouped(a, b):
    return grouped(a, b) == 2 * (a + b)


@contract(a=ANY, b=ANY)
def false_grouped(a, b):
    return grouped(a, b) != 7 * b + 41_017


@contract(a=ANY, b=ANY)
def true_recent(a, b):
    return recent(a, b) == a + b


@contract(a=ANY, b=ANY)
def false_recent(a, b):
    return recent(a, b) != 3 * b + 41_017


@contract(a=ANY, b=ANY)
def true_soonest(a, b):
    return soonest(a, b) <= a + 9


@contract(a=ANY, b=ANY)
def false_soonest(a, b):
    return soonest(a, b) != b // 3 + 41_017


@contract(a=ANY, b=ANY)
def true_badges(a, b):
    return badges(a, b) <= a + 2


@contract(a=ANY, b=ANY)
def false_badges(a, b):
    return badges(a, b) != 3 * b + 41_017


@contract(a=ANY, b=ANY)
def true_ranked(a, b):
    return ranked(a, b) >= 0


@contract(a=ANY, b=ANY)
def false_ranked(a, b):
    return ranked(a, b) != 2 * b + 41_017


@contract(a=ANY, b=ANY)
def true_tiered(a, b):
    return tiered(a, b) <= tiered(a + 1, b)


@contract(a=ANY, b=ANY)
def false_tiered(a, b):
    return tiered(a, b) != 3 * a + 41_017


@contract(a=ANY, b=ANY)
def true_matched(a, b):
    return matched(a, b) >= a


@contract(a=ANY, b=ANY)
def false_matched(a, b):
    return matched(a, b) != 4 * b + 41_017


@contract(a=ANY, b=ANY)
def true_closed_over(a, b):
    return closed_over(a, b) >= b


@contract(a=ANY, b=ANY)
def false_closed_over(a, b):
    return closed_over(a, b) != 5 * b + 41_017


@contract(a=ANY, b=ANY)
def true_regenerated(a, b):
    return regenerated(a, b) == a + b + 600


@contract(a=ANY, b=ANY)
def false_regenerated(a, b):
    return regenerated(a, b) != 3 * b + 41_017


@contract(a=ANY, b=ANY)
def true_halved(a, b):
    return halved(a, b) <= b + 1


@contract(a=ANY, b=ANY)
def false_halved(a, b):
    return halved(a, b) != b - 41_017 or a < 900_000


@contract(a=ANY, b=ANY)
def true_scaled(a, b):
    return scaled(a, b) >= a


@contract(a=ANY, b=ANY)
def false_scaled(a, b):
    return scaled(a, b) != 3 * b + 41_017


@contract(a=ANY, b=ANY)
def true_rooted(a, b):
    return rooted(a, b) <= rooted(a + 1, b)


@contract(a=ANY, b=ANY)
def false_rooted(a, b):
    return rooted(a, b) != 3 * a + 41_017


@contract(a=ANY, b=ANY)
def true_levelled(a, b):
    return levelled(a, b) <= levelled(a + 1, b)


@contract(a=ANY, b=ANY)
def false_levelled(a, b):
    return levelled(a, b) != 3 * a + 41_017
