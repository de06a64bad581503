"""The game's JavaScript director does what the model does, so the model's promises are worth something."""

from ruleproof import Claim, Number, contract, external, ints, rules, table
from ruleproof.models.director import CARDS, Card, Director, Encounter, Species, price

GAME = external("node adapter.js")
GAME_CARDS = table("cards.json", Card)


@rules
def on_show(director: Director, s: Encounter) -> dict[str, object]:
    """What is compared. The game keeps a list of units where the model keeps counts."""
    return {
        "phase": s.phase,
        "spend": s.spend,
        "threat": s.threat,
        "bodies": s.bodies,
        "top_level": director.top_level(s.offer),
        "card": director.card(s.offer),
    }


@contract(director=Director())
def game_follows_the_model(director: Director) -> Claim:
    """Given the same offer and the same luck, the game builds the same squad and shows the same card."""
    return director.matches(GAME, view=lambda s: on_show(director, s), tolerance=1e-6)


@contract(species=Species, level=ints(1, 60))
def prices_agree(species: Species, level: int) -> bool:
    """The game charges what the model does, at every level up to 60."""
    charged: Number = GAME.call("price", species, level)
    return abs(charged - price(species, level)) < 1e-9


@contract(card=GAME_CARDS)
def cards_agree(card: Card) -> bool:
    """The game's data file holds the cards that the model's promises were proved for."""
    return card == CARDS[card.species]
