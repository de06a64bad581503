"""Multiple-observer information-set MCTS. Each simulation starts from a particle, and playouts are random.

Each seat has a tree of its own, whose nodes are its histories, so no simulated move uses what its seat cannot see.
Selection and backups are those of `uct`, along each seat's own decisions. A simulation adds one node to each tree.
"""

from collections.abc import Sequence

from ..exhaustive.explore.hash_table import mix
from ..native.jit import call_at, inline, kernel
from ..native.structs import Doubles, Struct, Words
from ..sampling.rng import below, restart
from .particles import ParticleFilter, Particles, play_particle
from .playout_code import DATA, OPTIONS, SEAT, WIDTH, WORK
from .probed_code import Probe, ProbedCode, label_at, observe, position_of, random_position
from .replay import Filter, player_of
from .uct import MAX_DEPTH, NO_MOVE, Tree, back_up, clear, favourite, new_tree, node_for, record_scores, select

_MIN_PARTICLES, _MAX_PARTICLES, _SIMULATIONS_PER_PARTICLE = 32, 1000, 8


class Search(Struct):
    tree: Tree
    filter: Filter
    probe: Probe
    hook: int
    width: int
    roots: Words  # by particle, its row and then what each player recalls
    recalled: Words  # by player, as are the next two
    has_left: Words  # whether the simulation has gone past their tree
    scores: Doubles
    still_in: int
    steps: Words  # the node and the edge of each decision that was made in a tree
    depth: int


@inline
def _leave_tree(search: Search, player: int) -> None:
    search.has_left[player], search.still_in = 1, search.still_in - 1
    if not search.still_in:
        search.probe.on_decision = 0


@kernel
def _descend(search: Search) -> int:
    """The hook for each decision of a simulation."""
    tree, probe = search.tree, search.probe
    player = player_of(tree.seats, tree.players, probe.seat)
    if player < 0 or search.has_left[player]:
        return random_position(probe, tree.stream, 1)
    digest = mix(search.recalled[player], observe(probe))
    position = position_of(probe, probe.options[0])
    if probe.option_count > 1:
        tree.found[SEAT], tree.found[WIDTH], tree.found[OPTIONS] = probe.seat, 0, probe.option_count
        for k in range(probe.option_count):
            tree.found[DATA + k] = probe.options[k]
        node = node_for(tree, digest) if search.depth < MAX_DEPTH else -1
        if node < 0 or not tree.node_visits[node]:
            _leave_tree(search, player)
        if node < 0:
            return random_position(probe, tree.stream, 1)
        edge = select(tree, node)
        search.steps[2 * search.depth], search.steps[2 * search.depth + 1] = node, edge
        tree.node_visits[node], tree.visits[edge] = tree.node_visits[node] + 1, tree.visits[edge] + 1
        search.depth, position = search.depth + 1, max(0, position_of(probe, tree.moves[edge]))
    search.recalled[player] = mix(digest, label_at(probe, position))
    return position


@inline
def _back_up_each_tree(search: Search) -> None:
    tree = search.tree
    for k in range(tree.players):
        search.scores[k] = tree.reward[k]
    for player in range(tree.players):
        depth = 0
        for k in range(search.depth):
            if tree.movers[search.steps[2 * k]] == player:
                tree.path[2 * depth], tree.path[2 * depth + 1] = search.steps[2 * k], search.steps[2 * k + 1]
                depth += 1
        for k in range(tree.players):
            tree.reward[k] = search.scores[k]
        back_up(tree, depth)


@inline
def _simulate(search: Search, particle: int) -> None:
    tree, probe, row = search.tree, search.probe, search.filter.row
    at = particle * (search.width + tree.players)
    for k in range(search.width):
        row[k] = search.roots[at + k]
    for k in range(tree.players):
        search.recalled[k], search.has_left[k] = search.roots[at + search.width + k], 0
    search.still_in, search.depth, probe.on_decision, probe.on_luck = tree.players, 0, search.hook, 0
    record_scores(tree, call_at(tree.code, tree.stream, row, tree.found, probe, search, 0))
    if tree.ended:
        _back_up_each_tree(search)


@kernel
def _search(search: Search, particles: Words, starts: Words, count: int, simulations: int) -> int:
    tree, f = search.tree, search.filter
    clear(tree)
    for particle in range(count):
        play_particle(f, particles, starts[particle])
        at = particle * (search.width + tree.players)
        for k in range(search.width):
            search.roots[at + k] = f.row[k]
        for k in range(tree.players):
            search.roots[at + search.width + k] = f.recalled[k]
    if player_of(tree.seats, tree.players, f.seat) < 0:
        return NO_MOVE
    for _ in range(simulations):
        _simulate(search, below(tree.stream, count))
    return int(tree.moves[favourite(tree, 0)]) if tree.nodes else NO_MOVE


class Ismcts:
    """The memory for one search at a time. `seats` are those whose scores the code gives, in order."""

    def __init__(self, code: ProbedCode, seats: Sequence[int], seed: int, simulations: int) -> None:
        self.simulations = simulations
        size = max(_MIN_PARTICLES, min(_MAX_PARTICLES, simulations // _SIMULATIONS_PER_PARTICLE))
        tree = new_tree(code, seats, seed, simulations * len(seats) + 1, width=0)
        self.particle_filter = ParticleFilter(code, tree.seats, tree.stream, size)
        f = self.particle_filter.filter
        self._search = search = Search(tree=tree, filter=f, probe=f.probe, hook=_descend.address, width=code.width)
        search.lengthen(size * (code.width + len(seats)), "roots")
        search.lengthen(len(seats) + 1, "recalled", "has_left", "scores")
        search.lengthen(2 * MAX_DEPTH, "steps")
        _search.address  # noqa: B018  Reading the address compiles the kernel, before several threads need it.

    def search(self, seat: int, history: bytes, particles: Particles, number: int) -> tuple[int, int]:
        """The label of the move at the history's last decision, or NO_MOVE; and the work that it took."""
        search = self._search
        restart(search.tree.stream, self.particle_filter.read(seat, history) // 2 + 1 + number)
        move = _search(search, particles.words, particles.starts, len(particles.starts), self.simulations)
        return move, int(search.tree.found[WORK] + search.filter.found[WORK])
