"""Kernels of parallel memoised expectimax: a depth-first search with an explicit stack, which can pause anywhere.

Each thread caches the values of recent nodes, and all share a table of the values of heads. They take chance outcomes
in different orders, so they seldom work on the same node. Where options can be pruned they all use one order, so that
the states visited, and their values, do not depend on scheduling.
"""

from ...native.jit import atomic_add, inline, kernel
from ...native.structs import Bytes, Doubles, Struct, Words
from ..explore.game_graph import AVERAGE, MAX, Objective, role_of_draw
from ..explore.hash_table import HashTable, look_up, mix, publish, write
from ..explore.visitor import SHARED_FULL
from .codegen import KEY, REWARD, REWARD_DENOMINATOR, expand
from .codegen import WEIGHT as RECORD_WEIGHT
from .key_layout import EARLY_GOAL, END, FAILURE, FIRST_LOCATION
from .search import FAILED, PAUSED, STOPPED_EARLY, Searcher, is_forbidden
from .value_stack import (
    DENOMINATOR,
    NUMERATOR,
    STORED_SIZE,
    VALUE_SIZE,
    WEIGHT,
    add_fraction,
    average,
    load_value,
    put_whole,
    store_value,
    take_best,
)

TOO_DEEP = -22
NUMBERS_RESERVED = 64  # table entries that a thread claims at once, so that threads seldom share a cache line
REUSED = 64  # added to an entry's cost once it has been read long after it was written
LONG_AFTER = 2**14  # entries

# A frame is a node that is being worked out. Its children have the slots from FIRST on, in `records` and in `words`.
FIRST, COUNT, DONE, MODE, OWN, WORK_BEFORE = range(6)
FRAME_SIZE = 6
REVERSED, SKIPS = 16, 32  # added to a role, to make a mode


class Memo(Struct):
    table: HashTable
    values: Words
    costs: Bytes  # the bit length of the work that each entry took
    min_work: int  # a head that took less is not kept
    max_keys: int  # at this many keys the threads stop, so that the table can grow
    heads_end: int  # the number of the first location that is no head
    is_cancelled: int


class SearchThread(Searcher):
    memo: Memo
    objective: Objective
    may_skip: int
    order_bits: int  # a bit for each depth, which says whether to take a draw's values in reverse

    words: Words  # the stack of values
    doubles: Doubles
    frames: Words
    depth: int
    max_depth: int
    failed: int  # the slot of a FAILURE or a CUT
    cache: Words  # direct-mapped; an entry is a key and then a stored value
    cache_shift: int

    number: int  # the next table entry that this thread has claimed and not yet used
    last_number: int
    states: int  # how many states this thread was the first to keep
    finished: int  # how many heads it worked out


@inline
def _cache_entry(records: Words, key: int, width: int, shift: int) -> int:
    digest: int = records[key] * 0x9E3779B97F4A7C15
    for k in range(1, width):
        digest = mix(digest, records[key + k])
    return (digest >> shift) * (width + STORED_SIZE)


@inline
def _is_cached(cache: Words, entry: int, records: Words, key: int, width: int) -> int:
    if cache[entry] != records[key]:
        return False
    for k in range(1, width):  # noqa: SIM110
        if cache[entry + k] != records[key + k]:
            return False
    return True


@inline
def _cache_key(cache: Words, entry: int, records: Words, key: int, width: int) -> None:
    cache[entry] = records[key]
    for k in range(1, width):
        cache[entry + k] = records[key + k]


@kernel
def _fetch_kept(thread: SearchThread, key: int, entry: int) -> int:
    """Copy a head from the table to the cache, and say whether it was there."""
    memo, cache, width = thread.memo, thread.cache, thread.width
    number = look_up(memo.table, thread.records, key)
    if number:
        if memo.table.count - number > LONG_AFTER and memo.costs[number] < REUSED:
            memo.costs[number] |= REUSED
        _cache_key(cache, entry, thread.records, key, width)
        cache[entry + width] = memo.values[number * STORED_SIZE]
        cache[entry + width + 1] = memo.values[number * STORED_SIZE + 1]
    return number


@kernel
def _keep(thread: SearchThread, key: int, stored: int, work: int) -> None:
    """Copy a head from the cache to the table, in an entry that has been claimed."""
    memo, cost = thread.memo, 0
    number = write(memo.table, thread.number, thread.records, key)
    thread.number += 1
    memo.values[number * STORED_SIZE] = thread.cache[stored]
    memo.values[number * STORED_SIZE + 1] = thread.cache[stored + 1]
    while work >> cost:
        cost += 1
    memo.costs[number] = cost
    thread.states += publish(memo.table, number) and thread.records[key] & thread.location_mask == FIRST_LOCATION


@inline
def _claim_entry(thread: SearchThread) -> int:
    memo = thread.memo
    if thread.number == thread.last_number:
        if memo.table.count >= memo.max_keys:
            return False
        thread.number = atomic_add(memo.table.count, NUMBERS_RESERVED)
        thread.last_number = thread.number + NUMBERS_RESERVED
    return True


@inline
def _mode_of(thread: SearchThread, children: int, depth: int) -> int:
    role = role_of_draw(thread.kind, thread.by, thread.objective)
    if thread.may_skip and role != AVERAGE and children > 1:
        return role | SKIPS
    return role | (thread.order_bits >> (depth & 63) & 1) * REVERSED


@inline
def _run(thread: SearchThread) -> int:
    records, words, doubles, frames, cache = thread.records, thread.words, thread.doubles, thread.frames, thread.cache
    width, shift, heads_end = thread.width, thread.cache_shift, thread.memo.heads_end
    stride, frame, slot, has_value = KEY + width, thread.depth * FRAME_SIZE, 0, False
    first, count, done, mode = frames[frame + FIRST], frames[frame + COUNT], frames[frame + DONE], frames[frame + MODE]
    while True:
        if has_value:  # of the child in `slot`
            at, record, has_value = slot * VALUE_SIZE, slot * stride, False
            words[at + WEIGHT] = records[record + RECORD_WEIGHT]
            if records[record + REWARD]:
                add_fraction(words, doubles, at, records[record + REWARD], records[record + REWARD_DENOMINATOR])
            done += 1
            # The other options are pruned once one has the best possible probability: 1 to maximise, 0 to minimise.
            if mode & SKIPS and words[at + DENOMINATOR] == 1 and words[at + NUMERATOR] == mode & MAX:
                thread.met |= STOPPED_EARLY
                count, frames[frame + COUNT] = done, done
        if done < count:
            slot = first + (count - 1 - done if mode & REVERSED else done)
            key = slot * stride + KEY
            location = records[key] & thread.location_mask
            if location < FIRST_LOCATION:
                if location >= FAILURE:
                    thread.failed = slot
                    return FAILED
                thread.met |= STOPPED_EARLY if location == EARLY_GOAL else 0
                put_whole(words, doubles, slot * VALUE_SIZE, int(location != END))
                has_value = True
                continue
            entry = _cache_entry(records, key, width, shift)
            if _is_cached(cache, entry, records, key, width) or (
                location < heads_end and _fetch_kept(thread, key, entry)
            ):
                load_value(cache, entry + width, words, doubles, slot * VALUE_SIZE)
                has_value = True
                continue
            frames[frame + DONE] = done
            if thread.work > thread.pause_at or thread.memo.is_cancelled:
                return PAUSED
            if thread.depth == thread.max_depth:
                return TOO_DEEP
            first, done = first + count, 0
            count = expand(thread, records, key, first * stride)
            if count < 0:
                return count
            frame += FRAME_SIZE
            frames[frame + FIRST], frames[frame + COUNT], frames[frame + OWN] = first, count, slot
            frames[frame + WORK_BEFORE] = thread.work
            if is_forbidden(thread, count):
                return FAILED
            thread.depth += 1
            mode = _mode_of(thread, count, thread.depth)
            frames[frame + MODE] = mode
            continue
        if not frame:
            return 0
        slot, work = frames[frame + OWN], thread.work - frames[frame + WORK_BEFORE]
        key, at = slot * stride + KEY, first * VALUE_SIZE
        is_head = records[key] & thread.location_mask < heads_end
        is_kept = is_head and work >= thread.memo.min_work
        if is_kept and not _claim_entry(thread):
            frames[frame + DONE] = done
            return SHARED_FULL
        if count > 1 and mode & AVERAGE:
            average(words, doubles, at, at + count * VALUE_SIZE)
        elif count > 1:
            take_best(words, doubles, at, at + count * VALUE_SIZE, mode & MAX)
        entry = _cache_entry(records, key, width, shift)
        _cache_key(cache, entry, records, key, width)
        store_value(words, at, cache, entry + width)
        load_value(cache, entry + width, words, doubles, slot * VALUE_SIZE)
        if is_kept:
            _keep(thread, key, entry + width, work)
        thread.finished += is_head
        thread.depth, frame, has_value = thread.depth - 1, frame - FRAME_SIZE, True
        first, count = frames[frame + FIRST], frames[frame + COUNT]
        done, mode = frames[frame + DONE], frames[frame + MODE]


@inline
def _fill_spare_numbers(thread: SearchThread) -> None:
    """Copy the last head into this thread's unused entries, so that every entry has a true value."""
    table, values = thread.memo.table, thread.memo.values
    while thread.number < thread.last_number:
        at = write(table, thread.number, table.keys, (thread.number - 1) * table.width) * STORED_SIZE
        values[at], values[at + 1] = values[at - STORED_SIZE], values[at - STORED_SIZE + 1]
        thread.memo.costs[thread.number] = 0
        thread.number += 1


@kernel
def search(thread: SearchThread) -> int:
    """Go on until the node in slot 0 has its value, and return 0; or else return why not. The other threads pause."""
    stop = _run(thread)
    thread.memo.is_cancelled = True
    _fill_spare_numbers(thread)
    return stop
