"""Tic-tac-toe: two players and no luck."""

from ruleproof import Game, Play, contract, rules

Board = tuple[str, ...]
LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


@rules
def has_a_line(board: Board, mark: str) -> bool:
    return any(all(board[square] == mark for square in line) for line in LINES)


def x_wins(board: Board) -> bool:
    return has_a_line(board, "X")


def o_wins(board: Board) -> bool:
    return has_a_line(board, "O")


class TicTacToe(Game[Board]):
    def start(self, play: Play) -> Board:
        return (".",) * 9

    def step(self, board: Board, play: Play) -> Board:
        player = board.count("X") - board.count("O")
        chosen = play.choose("square", [square for square in range(9) if board[square] == "."], by=player)
        return tuple(("X", "O")[player] if square == chosen else board[square] for square in range(9))

    def over(self, board: Board) -> bool:
        return x_wins(board) or o_wins(board) or "." not in board


@contract(game=TicTacToe())
def nobody_can_force_a_win(game):
    """Against the best replies, neither player can win."""
    return ~game.can_force(x_wins, by=0) & ~game.can_force(o_wins, by=1)


@contract(game=TicTacToe())
def always_ends(game):
    """However it is played, the game ends."""
    return game.ends()
