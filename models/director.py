"""An encounter director: it spends a point budget on an enemy squad, and an offer card announces the budget.

One step is one pick. Whatever is marked "stand-in" is ours, because the source is silent on it. A
counterexample that rests on a stand-in shows that the text does not imply a claim, not that the real
game has the bug. docs/systems/director.md has the full list.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto
from typing import Literal

from ruleproof import Game, Model, Number, Play, ints, numbers, reading, round_half_up, rules, table

LEADER_STATS = 1.35
LEADER_LEVELS = 3
VETERAN_LEVELS = 1.2
SWARMING_BUDGET = 1.15
FIRST_AFFIX_TIER = 3
JITTER = 1  # stand-in


class Node(Enum):
    REGULAR = auto()
    ELITE = auto()
    BOSS = auto()


NODE_BUDGET: dict[Node, Number] = {Node.REGULAR: 1, Node.ELITE: 1.25, Node.BOSS: 1.6}


class Species(IntEnum):
    LARVA = 0
    SPITTER = 1
    MENDER = 2
    CARAPACE = 3


@dataclass(frozen=True)
class Card:
    species: Species
    power: int
    bodies: int
    can_lead: bool = False


CARD_TABLE = table("director_cards.csv", Card)  # stand-in
CARDS = {card.species: card for card in sorted(CARD_TABLE, key=lambda card: card.species)}
CHEAPEST_CARD = min(CARDS, key=lambda species: CARDS[species].power)
CHEAPEST_BODY = min(CARDS, key=rules(lambda species: CARDS[species].power / CARDS[species].bodies))


class Template(Enum):  # stand-in
    SKIRMISH = (Species.LARVA, Species.SPITTER)
    TANK = (Species.CARAPACE, Species.SPITTER, Species.SPITTER)
    SUPPORT = (Species.MENDER, Species.CARAPACE, Species.LARVA, Species.LARVA)


class Phase(IntEnum):
    FILL = auto()
    GUARDS = auto()
    ELEVATE = auto()
    PAD = auto()
    DONE = auto()


@rules
def growth(level: int) -> Number:
    """The curve that both stats and prices follow."""
    return 1 + 0.12 * (level - 1)


@rules
def price(species: Species, level: int) -> Number:
    return CARDS[species].power * growth(level)


@rules
def body_worth(species: Species, level: int) -> Number:
    return {kind: card.power / card.bodies for kind, card in CARDS.items()}[species] * growth(level)


@dataclass(frozen=True)
class Leader:
    species: Species
    level: int  # before elevation

    @property
    @rules
    def premium(self) -> Number:
        """What elevation adds to the worth of this one body."""
        elevated = LEADER_STATS * body_worth(self.species, self.level + LEADER_LEVELS)
        return elevated - body_worth(self.species, self.level)


@dataclass(frozen=True)
class Offer:
    roll: Number = 1
    tier: int = 1
    frontier: int = 1
    anchor: Number = 400  # the clan's power at spawn
    live_anchor: Number = 400  # and now
    squad_level: Number = 1
    node: Node = Node.REGULAR
    template: Template = Template.SKIRMISH
    frenzied: bool = False  # 20% faster, which is outside the ledger
    veteran: bool = False
    swarming: bool = False

    @property
    def slots(self) -> tuple[Species, ...]:
        return (CHEAPEST_BODY,) if self.swarming else self.template.value


@dataclass(frozen=True)
class Pack:
    """The cards of one species on the field. There is no cap on them, so they are counted and not listed."""

    cards: int = 0
    levels: int = 0  # of all the cards together
    top: int = 0  # the highest level
    copies: int = 0  # how many of the cards are padding


@dataclass(frozen=True)
class Encounter:
    offer: Offer
    phase: Phase = Phase.FILL
    cursor: int = 0  # the slot whose turn it is
    spend: Number = 0  # the ledger
    packs: tuple[Pack, ...] = (Pack(),) * len(Species)
    leader: Leader | None = None
    guard: bool = False  # a guard overspent on purpose
    described: frozenset[Species] = frozenset()  # on the offer card, at spawn

    @property
    def species(self) -> frozenset[Species]:
        return frozenset(species for species in Species if self.packs[species].cards > 0)

    @property
    def cards(self) -> int:
        return sum(pack.cards for pack in self.packs)

    @property
    def bodies(self) -> int:
        return sum(self.packs[species].cards * CARDS[species].bodies for species in Species)

    @property
    @rules
    def threat(self) -> Number:
        """What the units on the field are worth, by their stats. It never looks at the ledger."""
        packs = zip(CARDS.values(), self.packs, strict=True)
        plain = sum(card.power * (pack.cards - 1 + growth(1 + pack.levels - pack.cards)) for card, pack in packs)
        return plain + (self.leader.premium if self.leader else 0)


def padding_order(offer: Offer) -> list[Species]:
    """Stand-in: each species once, in template order, and last the card that a guard may have added."""
    slots = (*offer.slots, CHEAPEST_CARD)
    return [species for k, species in enumerate(slots) if slots.index(species) == k]


def next_slot(slots: list[Species], cursor: int, suits: Callable[[Species], bool]) -> int | None:
    """The first slot that suits, going round from the cursor."""
    suitable = [k for k, species in enumerate(slots) if suits(species)]
    return min(suitable, key=lambda k: k < cursor, default=None)


class Director(Game[Encounter]):
    version: Literal["shipped", "free_premium", "trim_after", "frozen_card", "reanchor", "no_floor"] = "shipped"
    swarm_on_card: bool = reading(True, False)

    @property
    def design(self) -> "Design":
        """The rules that differ between versions. They are at the end of this file."""
        return DESIGNS[self.version]

    def tier_factor(self, tier: int) -> Number:
        return self.design.apply_floor(0.25 + 0.25 * tier)

    def softening(self, lag: int) -> Number:
        """For an offer that is `lag` tiers behind the frontier."""
        return max(0.5, 1 - 0.08 * max(0, lag))

    def factor(self, offer: Offer) -> Number:
        return self.tier_factor(offer.tier) * self.softening(offer.frontier - offer.tier)

    def frozen_power(self, offer: Offer) -> Number:
        return offer.anchor * self.factor(offer)

    def padded_power(self, offer: Offer) -> Number:
        frozen = self.frozen_power(offer)
        return min(3 * frozen, max(frozen, 0.6 * offer.live_anchor * self.tier_factor(offer.tier)))

    def points(self, offer: Offer, power: Number) -> Number:
        return power * offer.roll * NODE_BUDGET[offer.node] * (SWARMING_BUDGET if offer.swarming else 1)

    def frozen_budget(self, offer: Offer) -> Number:
        return self.points(offer, self.frozen_power(offer))

    def budget(self, offer: Offer) -> Number:
        """The final, padded budget."""
        return self.points(offer, self.padded_power(offer))

    def card(self, offer: Offer) -> Number:
        """The number that the player is shown."""
        swarm = SWARMING_BUDGET if offer.swarming and self.swarm_on_card else 1
        return self.design.power_on_card(self, offer) * NODE_BUDGET[offer.node] * swarm

    def level(self, offer: Offer) -> int:
        """The middle of the jitter."""
        return round_half_up(offer.squad_level * self.factor(offer) * (VETERAN_LEVELS if offer.veteran else 1))

    def top_level(self, offer: Offer) -> int:
        return max(1, self.level(offer) + JITTER)

    def draw_level(self, offer: Offer, play: Play) -> int:
        return play.any("level", ints(max(1, self.level(offer) - JITTER), self.top_level(offer)))

    def reserve(self, offer: Offer) -> Number:
        """The premium of the dearest leader there could be."""
        if offer.node is Node.REGULAR or not self.design.reserves_premium:
            return 0
        return max(Leader(species, self.top_level(offer)).premium for species in Species if CARDS[species].can_lead)

    def start(self, play: Play) -> Encounter:
        offer = Offer(
            roll=play.any("roll", numbers(0.9, 1.1)),
            tier=play.any("tier", ints(1)),
            frontier=play.any("frontier", ints(1)),
            anchor=play.any("anchor", numbers(1)),
            live_anchor=play.any("live anchor", numbers(1)),
            squad_level=play.any("squad level", numbers(1)),
            node=play.any("node", Node),
            template=play.any("template", Template),
        )
        if offer.tier >= FIRST_AFFIX_TIER:
            frenzied, veteran, swarming = (play.any(affix, bool) for affix in ("frenzied", "veteran", "swarming"))
            offer = replace(offer, frenzied=frenzied, veteran=veteran, swarming=swarming)
        return Encounter(offer)

    def over(self, s: Encounter) -> bool:
        return s.phase is Phase.DONE

    def step(self, s: Encounter, play: Play) -> Encounter:
        return self.design.step(self, s, play)

    def play_phase(self, s: Encounter, play: Play) -> Encounter:
        match s.phase:
            case Phase.FILL:
                return self.fill(s, self.frozen_budget(s.offer), play)
            case Phase.GUARDS:
                return self.guard(s, play)
            case Phase.ELEVATE:
                return replace(self.elevate(s), phase=Phase.PAD, cursor=0, described=s.described or s.species)
            case _:
                return self.pad(s, play)

    def buy(self, s: Encounter, species: Species, level: int, copies: int = 0) -> Encounter:
        packs, pack = list(s.packs), s.packs[species]
        packs[species] = Pack(pack.cards + 1, pack.levels + level, max(pack.top, level), pack.copies + copies)
        return replace(s, packs=tuple(packs), spend=s.spend + price(species, level))

    def fill(self, s: Encounter, budget: Number, play: Play) -> Encounter:
        """Buy the template's next card. Stand-in: a slot that cannot be afforded is skipped."""
        level, slots = self.draw_level(s.offer, play), list(s.offer.slots)
        left = budget - self.reserve(s.offer) - s.spend
        slot = next_slot(slots, s.cursor, lambda species: price(species, level) <= left)
        if slot is None:
            return replace(s, phase=Phase.GUARDS)
        return replace(self.buy(s, slots[slot], level), cursor=slot + 1)

    def guard(self, s: Encounter, play: Play) -> Encounter:
        """Nothing was affordable, or only one body was: add the cheapest card anyway, and flag it."""
        if s.bodies > 1:
            return replace(s, phase=Phase.ELEVATE)
        return replace(self.buy(s, CHEAPEST_CARD, self.draw_level(s.offer, play)), guard=True)

    def next_leader(self, s: Encounter) -> Leader | None:
        """Stand-in: the strongest body that can lead."""
        if s.offer.node is Node.REGULAR:
            return None
        able = [Leader(kind, s.packs[kind].top) for kind in Species if CARDS[kind].can_lead and kind in s.species]
        return max(able, key=lambda leader: body_worth(leader.species, leader.level), default=None)

    def elevate(self, s: Encounter) -> Encounter:
        leader = self.next_leader(s)
        return replace(s, leader=leader, spend=s.spend + self.design.charge(leader)) if leader else s

    def is_stale(self, offer: Offer) -> bool:
        return self.padded_power(offer) > self.frozen_power(offer)

    def pad(self, s: Encounter, play: Play) -> Encounter:
        """Repeat the squad's own cards in turn. Stand-in: stop at the first that would overshoot."""
        order = padding_order(s.offer)
        slot = next_slot(order, s.cursor, lambda species: species in s.species)
        if slot is not None and self.is_stale(s.offer):
            padded = self.buy(s, order[slot], self.draw_level(s.offer, play), copies=1)
            if padded.spend <= self.budget(s.offer):
                return replace(padded, cursor=slot + 1)
        return replace(s, phase=Phase.DONE)


class Design(Model):
    """The shipped design. Each one that the source rejected overrides only what it does differently."""

    reserves_premium = True

    def apply_floor(self, tier_factor: Number) -> Number:
        return max(0.8, tier_factor)

    def power_on_card(self, director: Director, offer: Offer) -> Number:
        return director.padded_power(offer)

    def charge(self, leader: Leader) -> Number:
        return leader.premium

    def step(self, director: Director, s: Encounter, play: Play) -> Encounter:
        return director.play_phase(s, play)


class FreePremium(Design):
    """No reserve, and the leader is elevated for free."""

    reserves_premium = False

    def charge(self, leader: Leader) -> Number:
        return 0


class TrimAfter(Design):
    """No reserve: charge the premium afterwards, then drop the cheapest escorts until the spend fits."""

    reserves_premium = False

    def step(self, director: Director, s: Encounter, play: Play) -> Encounter:
        leading = s.leader.species if s.leader else None
        escorts = [kind for kind in Species if s.packs[kind].cards > (kind is leading)]
        if leading is None or not escorts or s.spend <= director.budget(s.offer):
            return director.play_phase(s, play)
        dropped = min(escorts, key=lambda kind: CARDS[kind].power)
        level = max(1, director.level(s.offer) - JITTER)
        packs, pack = list(s.packs), s.packs[dropped]
        packs[dropped] = replace(pack, cards=pack.cards - 1, levels=pack.levels - level)
        return replace(s, packs=tuple(packs), spend=s.spend - price(dropped, level))


class FrozenCard(Design):
    """The card ignores padding."""

    def power_on_card(self, director: Director, offer: Offer) -> Number:
        return director.frozen_power(offer)


class Reanchor(Design):
    """A stale offer is not padded, but composed afresh at the padded budget."""

    def step(self, director: Director, s: Encounter, play: Play) -> Encounter:
        if s.phase is Phase.FILL and s.described:
            return director.fill(s, director.budget(s.offer), play)
        if s.phase is Phase.ELEVATE and not s.described and director.is_stale(s.offer):
            return Encounter(s.offer, described=s.species)
        return replace(s, phase=Phase.DONE) if s.phase is Phase.PAD else director.play_phase(s, play)


class NoFloor(Design):
    """The tier factor has no floor."""

    def apply_floor(self, tier_factor: Number) -> Number:
        return tier_factor


DESIGNS = {
    "shipped": Design(),
    "free_premium": FreePremium(),
    "trim_after": TrimAfter(),
    "frozen_card": FrozenCard(),
    "reanchor": Reanchor(),
    "no_floor": NoFloor(),
}
