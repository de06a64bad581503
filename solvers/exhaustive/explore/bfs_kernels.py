"""Kernels of the native breadth-first search: expand a batch of states privately, then commit it to the store.

Within a batch, a reference is 2k for its key k, 2f + 1 for its fork f, and 0 for a failed `assume`.
"""

import numpy as np

from ...native.jit import call_at, inline, kernel
from ...native.step_codegen import STEP_FAILED
from ...native.structs import Bytes, Doubles, Indexes, Words
from .game_graph import CHANCE, DISCARDED, GameGraph, add_node
from .hash_table import HashTable, clear, intern, mix, prefetch_ahead, table_for
from .situations import VISITOR_FULL
from .state_packing import Packing, pack, unpack
from .state_store import EXPANDED, MET_DISCARD, STEP_LIMIT, StateStore, add_state, is_waiting, reason_to_halt
from .visitor import KEEP_OPTIONS, PACKING_TOO_NARROW, SHARED_FULL, SuccessorVisitor, met_at

MAX_BATCH_SIZE = 2048
_RECENT = 2**14  # slots in the cache of recent forks, through which equal forks are shared

FOUND = -7  # a step stops at the outcome that was sought


class Batch(SuccessorVisitor):
    key: Words

    states: Indexes
    sources: Words  # the keys of `states`
    size: int
    done: int
    roots: Indexes
    key_ends: Indexes  # for each state, how many keys and forks there were after it
    fork_ends: Indexes

    seen: HashTable
    labels: Bytes
    forks: GameGraph
    recent: Indexes
    nodes: Indexes  # in the store, by reference
    capacity: int

    stack: Indexes  # the children of the forks that are still open
    weights: Doubles
    places: Indexes  # where each reference was last put on the stack
    top: int

    has_edges: int
    halt_flags: int
    sought: Words
    is_seeking: int

    def reserve(self, capacity: int, packing: Packing) -> None:
        self.capacity, self.packing = capacity, packing
        self.seen, self.forks = table_for(packing.words, capacity), GameGraph()
        self.forks.reserve(capacity, capacity, capacity)
        self.key, self.sources = (
            np.zeros(packing.words + 8, np.int64),
            np.zeros(MAX_BATCH_SIZE * packing.words, np.int64),
        )
        self.lengthen(MAX_BATCH_SIZE, "states", "roots", "key_ends", "fork_ends")
        self.lengthen(2 * capacity + 2, "labels", "nodes", "stack", "weights", "places")
        self.lengthen(_RECENT, "recent")


@kernel
def leaf(batch: Batch, checked: int) -> int:
    """Intern the state in `after`, and return its reference."""
    batch.steps += 1
    batch.met |= checked
    seen = batch.seen
    if batch.steps > batch.max_steps:
        return STEP_LIMIT
    if batch.is_seeking:
        for column in range(batch.packing.ends[seen.width - 1]):
            if batch.after[column] != batch.sought[column]:
                return 0
        return FOUND
    if pack(batch.packing, batch.after, batch.key, 0):
        return PACKING_TOO_NARROW
    if seen.count == seen.capacity:
        return VISITOR_FULL
    new = seen.count
    number = intern(seen, batch.key, 0)
    if number == new:
        batch.labels[number] = call_at(batch.label, batch.after)
    return 2 * number


@kernel
def discard(batch: Batch) -> int:
    batch.steps += 1
    if batch.halt_flags & MET_DISCARD and not batch.is_seeking:
        return STEP_FAILED
    return STEP_LIMIT if batch.steps > batch.max_steps else 0


@kernel
def open_fork(batch: Batch, kind: int, by: int, options: int) -> int:
    batch.met |= met_at(kind, options)
    return 2 * batch.top


@kernel
def add_child(batch: Batch, handle: int, reference: int, weight: int) -> int:
    """Add a child to the open fork, merging it with an equal one."""
    if not batch.has_edges:
        return 0
    place = batch.places[reference]
    if 2 * place >= handle and place < batch.top and batch.stack[place] == reference:
        batch.weights[place] += weight
        return 0
    if batch.top == batch.capacity:
        return VISITOR_FULL
    batch.places[reference], batch.stack[batch.top], batch.weights[batch.top] = batch.top, reference, weight
    batch.top += 1
    return 0


@kernel
def repeat(batch: Batch, handle: int, reference: int, weight: int) -> int:
    batch.steps += 1
    return STEP_LIMIT if batch.steps > batch.max_steps else add_child(batch, handle, reference, weight)


@inline
def _is_same_fork(batch: Batch, fork: int, base: int, size: int, kind: int, by: int) -> int:
    forks = batch.forks
    if fork >= forks.count or forks.kind[fork] != kind or forks.start[fork + 1] - forks.start[fork] != size:
        return False
    for k in range(size):
        if forks.child[forks.start[fork] + k] != batch.stack[base + k]:
            return False
        if kind == CHANCE and forks.weight[forks.tag[fork] + k] != batch.weights[base + k]:
            return False
    return kind == CHANCE or forks.tag[fork] == by


@kernel
def close_fork(batch: Batch, handle: int, kind: int, by: int) -> int:
    """Return the reference of the finished fork, or of its child if it has only one."""
    base = (handle % KEEP_OPTIONS) >> 1
    forks, size = batch.forks, batch.top - base
    batch.top = base
    if size < 2 and handle < KEEP_OPTIONS:
        return int(batch.stack[base]) if size else 0
    digest = kind
    for k in range(base, base + size):
        digest = digest * 31 + batch.stack[k]
    slot = (mix(digest, size) >> 32) % _RECENT
    if not _is_same_fork(batch, batch.recent[slot], base, size, kind, by):
        if forks.start[forks.count] + size > batch.capacity:
            return VISITOR_FULL
        fork = add_node(forks, kind, by, size)
        batch.recent[slot] = fork
        for k in range(size):
            forks.child[forks.start[fork] + k] = batch.stack[base + k]
            if kind == CHANCE:
                forks.weight[forks.tag[fork] + k] = batch.weights[base + k]
    return 2 * int(batch.recent[slot]) + 1


@kernel
def take(batch: Batch, table: HashTable, state: int) -> None:
    """Add a state to those that the batch will expand."""
    batch.states[batch.size] = state
    for k in range(table.width):
        batch.sources[batch.size * table.width + k] = table.keys[state * table.width + k]
    batch.size += 1


@kernel
def gather(batch: Batch, store: StateStore, table: HashTable, limit: int) -> int:
    """Fill the batch with the next states that wait to be expanded, and give their count."""
    batch.size, batch.max_steps = 0, store.steps_left
    while batch.size < limit and store.next < store.count:
        if is_waiting(store, store.next):
            take(batch, table, store.next)
        store.next += 1
    return batch.size


@kernel
def expand(batch: Batch) -> int:
    """Expand the batch. Returns 0, or else the reason why the state at index `done` stopped."""
    clear(batch.seen)
    batch.forks.count, batch.forks.weights, batch.top, batch.steps, batch.done = 0, 0, 0, 0, 0
    for k in range(batch.size):
        unpack(batch.packing, batch.sources, k * batch.seen.width, batch.row)
        code = batch.step if batch.states[k] else batch.start
        root = call_at(code, batch, batch.row, batch.after, batch.drawn, batch.constants)
        if root < 0:
            return root
        batch.roots[k], batch.key_ends[k], batch.fork_ends[k] = root, batch.seen.count, batch.forks.count
        batch.done += 1
    return 0


@inline
def _commit_fork(batch: Batch, fork: int, graph: GameGraph) -> None:
    forks, first = batch.forks, batch.forks.start[fork]
    size = forks.start[fork + 1] - first
    node = add_node(graph, forks.kind[fork], forks.tag[fork], size)
    batch.nodes[2 * fork + 1] = node
    for k in range(size):
        graph.child[graph.start[node] + k] = batch.nodes[forks.child[first + k]]
        if forks.kind[fork] == CHANCE:
            graph.weight[graph.tag[node] + k] = forks.weight[forks.tag[fork] + k]


@kernel
def commit(batch: Batch, store: StateStore, table: HashTable) -> int:
    """Add the batch's expanded states to the store. Returns the reason to halt, or 0."""
    seen, graph, edges = batch.seen, store.graph, batch.forks.start[batch.forks.count]
    if store.count + seen.count >= min(store.capacity, table.capacity):
        return SHARED_FULL
    if store.has_edges and (
        graph.count + seen.count + batch.forks.count >= graph.node_capacity
        or graph.start[graph.count] + seen.count + edges >= graph.edge_capacity
        or graph.weights + edges >= graph.weight_capacity
    ):
        return SHARED_FULL
    key, fork = 1, 0
    batch.nodes[0] = DISCARDED
    for k in range(batch.done):
        state = batch.states[k]
        store.labels[state] |= EXPANDED
        while key < batch.key_ends[k]:
            prefetch_ahead(table, seen.keys, key, seen.count)
            found = intern(table, seen.keys, key * seen.width)
            if found == store.count:
                add_state(store, state, batch.labels[key])
            if store.has_edges:
                batch.nodes[2 * key] = store.nodes[found]
            key += 1
        if store.has_edges:
            while fork < batch.fork_ends[k]:
                _commit_fork(batch, fork, graph)
                fork += 1
            graph.child[graph.start[store.nodes[state]]] = batch.nodes[batch.roots[k]]
    store.met |= batch.met
    store.steps_left -= batch.steps
    store.key_bytes = 8 * table.width * store.count
    return reason_to_halt(store)


@kernel
def expand_serially(batch: Batch, store: StateStore, table: HashTable, until: int, breadth: int) -> int:
    """Expand one state at a time, until there are `until` states or `breadth` are queued. 0 on success."""
    while store.count < until and store.count - store.next < breadth and gather(batch, store, table, 1):
        stop = expand(batch)
        stop = stop if stop else commit(batch, store, table)
        if stop:
            store.next = batch.states[0]
            return stop
    return 0
