"""A price rises with each purchase, up to a cap. The formula for buying in bulk forgets the cap."""

from dataclasses import dataclass

from ruleproof import Game, Play, contract, known_failure


@dataclass(frozen=True)
class Basket:
    bought: int = 0
    paid: int = 0


class Shop(Game[Basket]):
    """A customer who buys one at a time."""

    first_price: int = 100
    rise: int = 2
    cap: int = 5000

    def start(self, play: Play) -> Basket:
        return Basket()

    def step(self, s: Basket, play: Play) -> Basket:
        return Basket(s.bought + 1, s.paid + min(self.first_price + self.rise * s.bought, self.cap))

    def bulk_price(self, amount: int) -> int:
        return amount * self.first_price + self.rise * amount * (amount - 1) // 2


class RepairedShop(Shop):
    def bulk_price(self, amount: int) -> int:
        rising = min(amount, (self.cap - self.first_price) // self.rise + 1)
        return super().bulk_price(rising) + (amount - rising) * self.cap


@known_failure("the bulk formula ignores the cap")
@contract(shop=Shop())
def broken(shop):
    """Buying in bulk costs the same as buying one at a time."""
    return shop.always(lambda s: shop.bulk_price(s.bought) == s.paid)


@contract(shop=RepairedShop())
def repaired(shop):
    """Buying in bulk costs the same as buying one at a time: past the cap, each costs the cap."""
    return shop.always(lambda s: shop.bulk_price(s.bought) == s.paid)
