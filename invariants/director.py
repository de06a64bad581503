"""What the encounter director promises. The cards and templates behind these checks are our stand-ins."""

from dataclasses import replace

from ruleproof import Claim, Number, contract, ints, known_failure, numbers, rules

from ..models.director import (
    CARD_TABLE,
    Card,
    Director,
    Encounter,
    Leader,
    Node,
    Offer,
    Pack,
    Phase,
    Species,
    Template,
    padding_order,
    price,
)
from .given import Given

# The worked examples are for this design and this reading, whatever --set says.
SHIPPED = Director(version="shipped", swarm_on_card=True)


@rules
def squad_is_sound(director: Director, s: Encounter) -> bool:
    """A lemma: the counts make sense, and nothing is done before its phase."""
    packs = all(pack.cards >= 0 and pack.top <= director.top_level(s.offer) for pack in s.packs)
    early = s.leader is None and not s.described and all(pack.copies == 0 for pack in s.packs)
    return packs and (early or s.phase >= Phase.PAD)


@rules
def books_balance(director: Director, s: Encounter) -> bool:
    """A lemma: until the leader is paid for, the reserve is untouched."""
    if s.phase >= Phase.PAD:
        within = s.spend <= director.budget(s.offer)
    else:
        nothing_bought = s.bodies == 0 and s.spend == 0 and s.phase < Phase.ELEVATE
        within = nothing_bought or s.spend + director.reserve(s.offer) <= director.frozen_budget(s.offer)
    return squad_is_sound(director, s) and (s.guard or within)


def composed(offer: Offer, level: int = 1, director: Director = SHIPPED) -> Encounter:
    """The finished encounter, if every card comes at one level."""
    s = Encounter(offer)
    for _ in range(40):
        s = s if director.over(s) else director.step(s, Given({"level": level}))
    assert s.phase is Phase.DONE
    return s


def cards_of(s: Encounter) -> list[int]:
    """Larvae, spitters, menders and carapaces."""
    return [pack.cards for pack in s.packs]


@contract(director=Director())
def spend_within_budget(director: Director) -> Claim:
    """Unless a guard is flagged, the director spends no more than the padded budget, at any tier or size."""
    return director.always(
        lambda s: s.guard or s.spend <= director.budget(s.offer), because=lambda s: books_balance(director, s)
    )


@contract(director=Director())
def card_matches_director(director: Director) -> Claim:
    """The director's final budget is the card's number times the roll."""
    return director.always(lambda s: director.budget(s.offer) == director.card(s.offer) * s.offer.roll)


@contract(director=Director())
def threat_equals_spend(director: Director) -> Claim:
    """The squad on the field is worth exactly what the director paid."""
    return director.always(lambda s: s.threat == s.spend, because=lambda s: squad_is_sound(director, s))


@contract(director=Director())
def reserve_covers_premium(director: Director) -> Claim:
    """The leader never costs more than was reserved."""
    return director.always(
        lambda s: s.leader is None or s.leader.premium <= director.reserve(s.offer),
        because=lambda s: squad_is_sound(director, s),
    )


@contract(director=Director())
def ten_percent_hot_at_most_without_a_guard(director: Director) -> Claim:
    """Unless a guard is flagged, the threat is at most 1.1 times the card's number."""
    return director.always(
        lambda s: s.guard or s.threat <= 1.1 * director.card(s.offer),
        because=lambda s: books_balance(director, s) and s.threat == s.spend,
    )


@contract(director=Director())
def at_least_two_bodies(director: Director) -> Claim:
    """Once the guards have run, there are always two bodies or more."""
    return director.always(lambda s: s.phase <= Phase.GUARDS or s.bodies >= 2)


@contract(director=Director())
def padding_adds_no_species(director: Director) -> Claim:
    """A stale offer fields the species that its card described at spawn."""
    return director.always(
        lambda s: s.phase < Phase.PAD or s.species == s.described, because=lambda s: squad_is_sound(director, s)
    )


@contract(director=Director())
def padding_is_round_robin(director: Director) -> Claim:
    """Padding copies each fielded species in turn, so none is ever two copies ahead of another."""

    def in_turn(s: Encounter) -> bool:
        copies = [pack.copies for pack in s.packs if pack.cards > 0]
        return max(copies, default=0) - min(copies, default=0) <= 1

    def ahead_up_to_the_cursor(s: Encounter) -> bool:
        order = padding_order(s.offer)
        laps = [s.packs[kind].copies - (k < s.cursor) for k, kind in enumerate(order) if kind in s.species]
        level = s.phase < Phase.PAD or min(laps, default=0) == max(laps, default=0)
        return level and squad_is_sound(director, s) and s.cursor >= 0 and s.species <= set(order)

    return director.always(in_turn, because=ahead_up_to_the_cursor)


@contract(director=Director())
def nothing_is_ever_trimmed(director: Director) -> Claim:
    """A card that has been bought stays on the field."""
    return director.each_step(
        lambda before, after: all(after.packs[kind].cards >= before.packs[kind].cards for kind in Species)
    )


@contract(director=Director())
def roll_ignores_the_player(director: Director) -> Claim:
    """The roll is fixed before the first pick, and swings the budget alike however strong the player is."""
    swings_alike = director.always(
        lambda s: director.budget(s.offer) == director.budget(replace(s.offer, roll=1)) * s.offer.roll
    )
    return swings_alike & director.each_step(lambda before, after: after.offer.roll == before.offer.roll)


@contract(director=Director())
def swarming_fills_with_one_species(director: Director) -> Claim:
    """A swarming offer spends everything on the cheapest body."""
    return director.always(lambda s: not s.offer.swarming or s.species <= {Species.LARVA})


@contract(card=CARD_TABLE)
def no_card_is_free(card: Card) -> bool:
    """Every card costs something, or the director would never stop buying it."""
    return card.power > 0


@contract(card=CARD_TABLE)
def one_card_a_species(card: Card) -> bool:
    """No row of the table hides another."""
    return [other.species for other in CARD_TABLE].count(card.species) == 1


@contract(director=Director())
def tier_factor_values(director: Director) -> bool:
    """The factor is 0.8, 0.8, 1, 1.25 and 1.5 at tiers 1 to 5, 2.75 at tier 10, and 5.5 at tier 21."""
    factors = [director.tier_factor(tier) for tier in (1, 2, 3, 4, 5, 10, 21)]
    return factors == [0.8, 0.8, 1, 1.25, 1.5, 2.75, 5.5]


@contract(director=Director(), tier=ints(1))
def tier_factor_never_falls(director: Director, tier: int) -> bool:
    """A higher tier is never easier."""
    return director.tier_factor(tier + 1) >= director.tier_factor(tier)


@contract(director=Director(), lag=ints())
def softening_stays_in_bounds(director: Director, lag: int) -> bool:
    """An outgrown offer keeps at least half its strength, and none is made harder."""
    return 0.5 <= director.softening(lag) <= 1


@contract(director=Director(), lag=ints(0))
def softening_bottoms_out_at_seven(director: Director, lag: int) -> bool:
    """Softening reaches its floor at a lag of seven tiers, and no sooner."""
    return (director.softening(lag) == 0.5) == (lag >= 7)


@contract(director=Director(), tier=ints(1), frontier=ints(1), anchor=numbers(1), live=numbers(1))
def padding_stays_in_bounds(director: Director, tier: int, frontier: int, anchor: Number, live: Number) -> bool:
    """The padded demand lies between the frozen one and three times that."""
    offer = Offer(tier=tier, frontier=frontier, anchor=anchor, live_anchor=live)
    return director.frozen_power(offer) <= director.padded_power(offer) <= 3 * director.frozen_power(offer)


@contract(director=Director(), tier=ints(1), frontier=ints(1), anchor=numbers(1), live=numbers(1), gain=numbers(0))
def padding_never_falls(
    director: Director, tier: int, frontier: int, anchor: Number, live: Number, gain: Number
) -> bool:
    """A stronger clan never meets a smaller demand."""
    offer = Offer(tier=tier, frontier=frontier, anchor=anchor, live_anchor=live)
    return director.padded_power(replace(offer, live_anchor=live + gain)) >= director.padded_power(offer)


@contract(director=Director())
def fresh_clan_gets_320_points(director: Director) -> bool:
    """An anchor of 400 at tier 1 puts 320 points in the till."""
    return director.budget(Offer(tier=1, anchor=400, live_anchor=400)) == 320


@contract
def an_exact_fit_is_bought() -> bool:
    """A level-2 carapace costs 224, and a budget of 224 buys it."""
    s = SHIPPED.fill(Encounter(Offer(template=Template.TANK)), 224, Given({"level": 2}))
    return s.packs[Species.CARAPACE].cards == 1


@contract
def price_examples() -> None:
    """At level 6 a card costs 1.6 times its power. Leading adds 50.16 to a level-1 spitter and 167.2 to a carapace."""
    assert [price(species, 6) for species in Species] == [144, 192, 240, 320]
    assert [Leader(species, 1).premium for species in (Species.SPITTER, Species.CARAPACE)] == [50.16, 167.2]
    assert [SHIPPED.reserve(Offer(tier=3, squad_level=5, node=node)) for node in Node] == [0, 209.2, 209.2]


@contract
def budget_examples() -> None:
    """At tier 3, an anchor of 400 gives 400 points, 500 for an elite, 640 for a boss and 460 for a swarm."""
    offer = Offer(tier=3)
    assert [SHIPPED.budget(replace(offer, node=node)) for node in Node] == [400, 500, 640]
    assert SHIPPED.budget(swarm := replace(offer, swarming=True)) == 460
    assert replace(SHIPPED, swarm_on_card=False).card(swarm) == 400
    assert [SHIPPED.budget(replace(offer, frontier=tier)) for tier in (3, 4, 5)] == [400, 368, 336]
    assert [SHIPPED.budget(replace(offer, live_anchor=live)) for live in (600, 1000, 10_000)] == [400, 600, 1200]


@contract
def level_examples() -> None:
    """Enemies come within a level of the squad's times the factor, a fifth higher if veteran, and never below 1."""
    for offer, levels in (
        (Offer(tier=7, squad_level=5), ints(9, 11)),
        (Offer(tier=3, squad_level=25, veteran=True), ints(29, 31)),
        (Offer(), ints(1, 2)),
        (Offer(frontier=9), ints(1, 1)),
    ):
        play = Given({"level": next(iter(levels))})
        SHIPPED.draw_level(offer, play)
        assert play.offered["level"] == levels


@contract
def offers_start_at_tier_one_and_affixes_at_three() -> None:
    """The weakest offer can be drawn, and an offer has affixes only from tier 3."""
    least = {"roll": 0.9, "frontier": 1, "anchor": 1, "live anchor": 1, "squad level": 1, "node": Node.BOSS}
    draws = {**least, "template": Template.TANK, "frenzied": True, "veteran": True, "swarming": True}
    for tier, affix in ((1, False), (2, False), (3, True)):
        offer = Offer(0.9, tier, 1, 1, 1, 1, Node.BOSS, Template.TANK, affix, affix, affix)
        assert SHIPPED.start(Given({**draws, "tier": tier})) == Encounter(
            offer, Phase.FILL, 0, 0, (Pack(0, 0, 0, 0),) * 4
        )


@contract
def fill_examples() -> None:
    """The fill goes round its template, and skips a slot that it cannot afford. A swarm is all larvae."""
    support = Offer(tier=3, anchor=780, template=Template.SUPPORT)
    s = composed(support)
    assert (cards_of(s), s.cards, s.bodies, s.spend, s.guard, s.leader) == ([3, 0, 2, 1], 6, 14, 770, False, None)
    assert cards_of(composed(Offer(tier=3, anchor=450))) == [2, 2, 0, 0]
    assert cards_of(composed(replace(support, swarming=True))) == [9, 0, 0, 0]
    assert composed(support, level=2).packs[Species.LARVA] == Pack(cards=2, levels=4, top=2, copies=0)


@contract
def guard_examples() -> None:
    """With nothing or one body on the field, a guard adds larvae and says so. Two bodies need no guard."""
    for anchor, cards, guard in ((1, [1, 0, 0, 0], True), (200, [1, 0, 0, 1], True), (120, [0, 1, 0, 0], False)):
        s = composed(Offer(tier=3, anchor=anchor, live_anchor=1, template=Template.TANK))
        assert (cards_of(s), s.guard) == (cards, guard)


@contract
def leader_examples() -> None:
    """On an elite node the strongest body that can lead does so. Larvae and menders cannot."""
    elite = Offer(tier=3, node=Node.ELITE, anchor=480)
    assert composed(elite).leader == Leader(Species.SPITTER, 1)
    assert composed(replace(elite, template=Template.TANK)).leader == Leader(Species.CARAPACE, 1)
    s = composed(replace(elite, template=Template.SUPPORT, anchor=360))
    assert (cards_of(s), s.leader) == ([1, 0, 1, 0], None)


@contract
def padding_examples() -> None:
    """A stale offer repeats its own cards in turn up to the padded budget. A fresh one leaves its change."""
    stale = Offer(tier=3, anchor=330, live_anchor=1250, template=Template.TANK)
    s = composed(stale)
    assert (cards_of(s), [pack.copies for pack in s.packs], s.spend) == ([0, 2, 0, 2], [0, 1, 0, 1], 640)
    assert [composed(replace(stale, live_anchor=live)).spend for live in (900, 1400)] == [520, 840]
    assert cards_of(composed(Offer(tier=3, anchor=300, live_anchor=700))) == [3, 1, 0, 0]
    assert SHIPPED.pad(Encounter(stale, Phase.PAD), Given({})) == Encounter(stale, Phase.DONE)
    assert cards_of(composed(Offer(tier=3, anchor=264, node=Node.ELITE))) == [1, 0, 0, 0]


@contract
def rejected_designs_show_their_faults() -> None:
    """Each design that the source rejected goes wrong in the way that it was rejected for."""
    elite, stale = Offer(tier=3, anchor=352, node=Node.ELITE, template=Template.TANK), Offer(tier=3, live_anchor=1000)
    s = composed(elite, director=replace(SHIPPED, version="free_premium"))
    assert (s.spend, s.threat) == (440, 607.2)
    assert replace(SHIPPED, version="frozen_card").card(stale) == 400
    assert replace(SHIPPED, version="no_floor").budget(Offer()) == 200
    reanchor, small = replace(SHIPPED, version="reanchor"), Offer(tier=3, anchor=100, live_anchor=350)
    s = composed(small, director=reanchor)
    assert (s.described, cards_of(s)) == (frozenset({Species.LARVA}), [1, 1, 0, 0])
    assert cards_of(composed(replace(small, node=Node.ELITE, live_anchor=450), director=reanchor)) == [1, 0, 0, 0]
    assert reanchor.step(replace(composed(elite), phase=Phase.ELEVATE, described=frozenset()), Given({})).cards == 2


@contract
def trimming_examples() -> None:
    """The rejected design that trims drops its cheapest escorts until the spend fits, but never its leader."""
    trimming, elite = replace(SHIPPED, version="trim_after"), Offer(tier=3, live_anchor=1, node=Node.ELITE)
    for anchor, template, cards, spend in (
        (352, Template.TANK, [0, 0, 0, 1], 367.2),
        (160, Template.TANK, [0, 0, 0, 1], 367.2),
        (168, Template.SKIRMISH, [0, 1, 0, 0], 170.16),
        (208.128, Template.SKIRMISH, [1, 1, 0, 0], 260.16),
        (424, Template.SUPPORT, [0, 0, 1, 1], 517.2),
        (1, Template.SKIRMISH, [1, 0, 0, 0], 90),
    ):
        s = composed(replace(elite, anchor=anchor, template=template), director=trimming)
        assert (cards_of(s), s.spend, s.threat) == (cards, spend, spend)
    s = composed(replace(elite, anchor=268.8, squad_level=7), level=6, director=trimming)
    assert (cards_of(s), s.spend, s.threat) == ([0, 1, 0, 0], 254.76, 254.76)


@known_failure("with our stand-in cards, the tank template can field 3 bodies")
@contract(director=Director())
def opener_is_a_pack(director: Director) -> Claim:
    """A fresh clan's 320 points always field 2 cards and 4 bodies."""
    openers = tuple(Offer(tier=1, anchor=400, live_anchor=400, template=template) for template in Template)
    return director.always(lambda s: s.offer not in openers or s.phase < Phase.DONE or (s.cards >= 2 and s.bodies >= 4))


@known_failure("a guard can exceed it")
@contract(director=Director())
def never_more_than_ten_percent_hot(director: Director) -> Claim:
    """The threat is at most 1.1 times the card's number, guards included."""
    return director.always(lambda s: s.threat <= 1.1 * director.card(s.offer))


@known_failure("change and unused reserve are never spent")
@contract(director=Director())
def never_more_than_ten_percent_cold(director: Director) -> Claim:
    """In the end the director has spent at least 90% of the card's number."""
    return director.always(lambda s: s.phase < Phase.DONE or s.spend >= 0.9 * director.card(s.offer))


@known_failure("with our stand-in cards, the reserve can crowd out every card that could lead")
@contract(director=Director())
def elite_node_has_a_leader(director: Director) -> Claim:
    """Every elite or boss node that is not a swarm fields a leader."""
    return director.always(
        lambda s: s.phase < Phase.PAD or s.offer.node is Node.REGULAR or s.offer.swarming or s.leader is not None
    )


@known_failure("from a lag of 6 tiers, the softened power is below the padding's unsoftened floor")
@contract(director=Director(), tier=ints(1), lag=ints(0), anchor=numbers(1))
def fresh_offer_is_not_padded(director: Director, tier: int, lag: int, anchor: Number) -> bool:
    """An offer that is engaged at its spawn anchor keeps its demand."""
    offer = Offer(tier=tier, frontier=tier + lag, anchor=anchor, live_anchor=anchor)
    return director.padded_power(offer) == director.frozen_power(offer)
