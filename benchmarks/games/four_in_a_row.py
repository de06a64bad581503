"""Four in a row, on seven columns of six."""

from typing import NamedTuple

from ruleproof import Game, contract, random_play, strong_play

COLUMNS, ROWS = 7, 6
LINES = [
    [(c + k * dc) * ROWS + r + k * dr for k in range(4)]
    for c in range(COLUMNS)
    for r in range(ROWS)
    for dc, dr in ((1, 0), (0, 1), (1, 1), (1, -1))
    if c + 3 * dc < COLUMNS and 0 <= r + 3 * dr < ROWS
]


class Grid(NamedTuple):
    cells: tuple = (None,) * (COLUMNS * ROWS)
    player: int = 0
    winner: int | None = None


class FourInARow(Game[Grid]):
    """Far too large to solve."""

    def start(self, play):
        return Grid()

    def step(self, s, play):
        free = [c for c in range(COLUMNS) if s.cells[c * ROWS + ROWS - 1] is None]
        column = play.choose("column", free, by=s.player)
        place = column * ROWS + sum(s.cells[column * ROWS + r] is not None for r in range(ROWS))
        cells = tuple(s.player if k == place else cell for k, cell in enumerate(s.cells))
        has_won = any(all(cells[k] == s.player for k in line) for line in LINES)
        return Grid(cells, 1 - s.player, s.player if has_won else None)

    def over(self, s):
        return s.winner is not None or None not in s.cells


def connects(s, player):
    return s.winner == player


@contract
def strong_play_beats_random_play():
    game = FourInARow().playing(random_play, by=0).playing(strong_play(connects), by=1)
    return game.probability(lambda s: s.winner == 1) > 0.85
