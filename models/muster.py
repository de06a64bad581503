"""The Muster: a settlement splits its iron between spears and ploughs, under raids of hidden timing.

One step is one turn. docs/systems/muster.md says which rules are the source's and which are ours.
"""

from dataclasses import dataclass, replace
from enum import Enum
from math import ceil, floor

from ruleproof import Game, Number, Play, dice, ints, normal, numbers, one_of, policy, reading, round_half_up

TURNS = 8
FIRST_RAID_TURN = 4
RESERVE = 2
FAILURE_FLOOR = 3
SPEAR_COST = 2
PLOUGH_COST = 2


class Fate(Enum):
    WON = "won"
    OVERRUN = "overrun"
    STARVED = "starved"


@dataclass(frozen=True)
class Settlement:
    season: int = 0
    turn: int = 1
    settlers: int = 12
    iron: Number = 0.0
    ploughs: int = 0
    ready: int = 0
    damaged: int = 0
    forge: tuple[int, ...] = ()  # the spears due on each coming turn, soonest first
    raided: bool = False
    fate: Fate | None = None

    @property
    def spears(self) -> int:
        return self.ready + self.damaged + sum(self.forge)


@dataclass(frozen=True)
class View:
    """What the player knows when the iron is split."""

    turn: int
    raided: bool
    settlers: int
    iron: int
    ready: int
    damaged: int
    forging: int
    expected: Number | None  # hidden on a season's first turn


def won(s: Settlement) -> bool:
    return s.fate is Fate.WON


def overrun(s: Settlement) -> bool:
    return s.fate is Fate.OVERRUN


def starved(s: Settlement) -> bool:
    return s.fate is Fate.STARVED


def repairs_and_orders(spear_iron: int, damaged: int) -> tuple[int, int]:
    """Iron repairs first, at 1 a spear, and then forges."""
    repairs = min(spear_iron, damaged)
    return repairs, (spear_iron - repairs) // SPEAR_COST


class Muster(Game[Settlement]):
    seasons: int = 3
    lead_time: int = 3
    raid_growth: Number = 1.5
    raid_per_settler: Number = 0.4
    hoarding: bool = False

    noise: str = reading("dice", "normal")
    rounding: str = reading("nearest", "down", "up")
    floor_rule: str = reading("at_three", "below_three")
    plough_carry: str = reading("all", "surplus")

    def start(self, play: Play) -> Settlement:
        return Settlement(forge=(0,) * self.lead_time)

    def over(self, s: Settlement) -> bool:
        return s.fate is not None

    def step(self, s: Settlement, play: Play) -> Settlement:
        s = self.deliver(s)
        workers = s.settlers
        if self.raid_lands(s, play):
            defenders = min(s.ready, s.settlers - RESERVE)
            s = self.fight(s, defenders, self.raid_strength(s, play))
            if overrun(s):
                return s
            workers = max(RESERVE, s.settlers - defenders)
        s = self.allocate(s, s.iron + workers / 2, play)
        return replace(s, turn=s.turn + 1) if s.turn < TURNS else self.end_season(s)

    def deliver(self, s: Settlement) -> Settlement:
        return replace(s, ready=s.ready + s.forge[0], forge=(*s.forge[1:], 0)) if s.forge else s

    def raid_lands(self, s: Settlement, play: Play) -> bool:
        """A secret turn from 4 to 8, drawn as it comes, which takes fewer states than storing it would."""
        return not s.raided and s.turn >= FIRST_RAID_TURN and play.chance("raid", 1 / (TURNS + 1 - s.turn))

    def expected(self, s: Settlement) -> Number:
        return 2 + self.raid_growth * s.season + self.raid_per_settler * s.settlers

    def raid_strength(self, s: Settlement, play: Play) -> int:
        if self.noise == "normal":
            swing = play.roll("swing", normal(1, 0.22, step=0.01))
        else:
            swing = 1 + 0.05 * (play.roll("2d6", dice(2, 6)) - 7)
        strength = self.expected(s) * swing
        if self.rounding == "nearest":
            return round_half_up(strength)
        return floor(strength) if self.rounding == "down" else ceil(strength)

    def is_fatal(self, losses: int, s: Settlement) -> bool:
        left = s.settlers - losses
        return left <= FAILURE_FLOOR if self.floor_rule == "at_three" else left < FAILURE_FLOOR

    def fight(self, s: Settlement, defenders: int, strength: int) -> Settlement:
        shortfall = max(0, strength - defenders)
        if self.is_fatal(shortfall, s):
            return replace(s, raided=True, fate=Fate.OVERRUN)
        wear = min(s.ready, max(1, defenders // 2) + shortfall)
        return replace(s, raided=True, settlers=s.settlers - shortfall, ready=s.ready - wear, damaged=s.damaged + wear)

    def allocate(self, s: Settlement, iron: Number, play: Play) -> Settlement:
        whole = floor(iron)
        expected = self.expected(s) if s.turn > 1 else None
        view = View(s.turn, s.raided, s.settlers, whole, s.ready, s.damaged, sum(s.forge), expected)
        spear_iron = play.choose("spear_iron", range(whole + 1), sees=view)
        repairs, orders = repairs_and_orders(spear_iron, s.damaged)
        ploughs = (whole - spear_iron) // PLOUGH_COST
        if self.hoarding:
            ploughs = play.choose("ploughs", range(ploughs + 1), sees=ploughs)
        return replace(
            s,
            iron=iron - (repairs + SPEAR_COST * orders + PLOUGH_COST * ploughs),
            ploughs=s.ploughs + ploughs,
            ready=s.ready + repairs + (0 if self.lead_time else orders),
            damaged=s.damaged - repairs,
            forge=(*s.forge[:-1], orders) if self.lead_time else (),
        )

    def end_season(self, s: Settlement) -> Settlement:
        starvation = max(0, s.settlers - s.ploughs)
        if self.is_fatal(starvation, s):
            return replace(s, fate=Fate.STARVED)
        carried = s.ploughs if self.plough_carry == "all" else max(0, s.ploughs - s.settlers)
        s = replace(s, settlers=s.settlers - starvation, ploughs=carried // 4)
        if s.season + 1 >= self.seasons:
            return replace(s, fate=Fate.WON)
        return replace(s, season=s.season + 1, turn=1, raided=False)


def iron_to_hold(spears: int, view: View) -> int:
    """The iron, at most all of it, that brings ready and forging spears up to `spears`. Repairs first."""
    missing = max(0, spears - view.ready - view.forging)
    repairs = min(missing, view.damaged)
    return min(view.iron, repairs + SPEAR_COST * (missing - repairs))


@policy("ploughs")
def never_hoard(affordable: int) -> int:
    """Buy every plough that the rest of the iron pays for."""
    return affordable


@never_hoard.alongside
@policy("spear_iron", r=numbers(0, 1))
def ratio(view: View, r: Number) -> int:
    """What a fixed share r of the iron can really buy: repairs, then whole spears."""
    repairs, orders = repairs_and_orders(floor(r * view.iron), view.damaged)
    return repairs + SPEAR_COST * orders


@never_hoard.alongside
@policy("spear_iron", r=numbers(0, 1))
def nearest_ratio(view: View, r: Number) -> int:
    """A fixed share r of the iron, rounded. An odd iron carries over."""
    return round_half_up(r * view.iron)


@never_hoard.alongside
@policy("spear_iron", spears=ints(0))
def threshold(view: View, spears: int) -> int:
    """Repair everything, and forge until the stock is this many spears."""
    return iron_to_hold(max(spears, view.ready + view.forging + view.damaged), view)


@never_hoard.alongside
@policy("spear_iron", opening=one_of(0, 0.5, 1))
def adaptive(view: View, opening: Number) -> int:
    """Open each season with a fixed share (the opening), then arm to meet the expected raid."""
    if view.expected is None:
        return round_half_up(opening * view.iron)
    return iron_to_hold(min(ceil(view.expected), view.settlers - RESERVE), view)


@never_hoard.alongside
@policy("spear_iron")
def panic(view: View) -> int:
    """Ignore the raid until it could land, then spend everything on spears until it has."""
    return view.iron if view.turn >= FIRST_RAID_TURN and not view.raided else 0
