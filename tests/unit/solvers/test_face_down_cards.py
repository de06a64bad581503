"""Best play cannot see an order that no rule has read, so a policy that could would beat `.max()`."""

import pytest
from support import UNCOMPILED, file_results, write

GAME = """
import copy, random
class G(Game):
    def start(self, play): return {start}
    def step(self, s, play):
        {first}
        row = {row}
        heads = 0
        for _ in range({coins}):
            heads += play.chance("coin", 0.5)
        return row[play.choose("pick", (0, 1, 2), sees=({shown}, heads))]
    def over(self, s): return isinstance(s, int)
@policy("pick")
def look(seen):
    row, heads = seen
    return {answer}
@contract
def best(): return {coins} > 0 or G().probability(lambda s: s == 2).max() == {odds}
@contract
def played(): return G().playing(look).probability(lambda s: s == 2) == {odds}
"""
SHUFFLE = "play.shuffle('row', [0, 1, 2])"


@pytest.fixture(params=[("None", SHUFFLE), (f"{{'row': {SHUFFLE}}}", "s['row']")], ids=["local", "in the state"])
def results(request, tmp_path):
    def check(answer, shown="row", odds="1 / 3", first="pass", coins=0):
        start, row = request.param
        source = GAME.format(start=start, row=row, answer=answer, shown=shown, odds=odds, first=first, coins=coins)
        return file_results(write(tmp_path / "game.py", source))

    return check


@pytest.mark.parametrize(
    "answer",
    [
        *("row.index(2)", "0 if row[0] == 2 else 1", "tuple(row).index(2)", "copy.deepcopy(row).index(2)"),
        "2 if 2 not in row[:-1] else 0",
    ],
)
def test_a_policy_may_not_read_the_order(results, answer):
    found = results(answer)
    assert found["best"].verdict == "proved"
    assert found["played"].verdict == "error" and "reads a shuffled card" in found["played"].message


@pytest.mark.parametrize("first", ["pass", UNCOMPILED])
@pytest.mark.parametrize(
    ("answer", "shown", "odds"),
    [
        ("row.index(2)", "tuple(row)", "1"),
        ("sorted(row)[random.randrange(len(row))]", "row", "1 / 3"),
        ("random.sample([0, 1, 2], 3)[0]", "row", "1 / 3"),
    ],
)
def test_it_may_read_cards_that_are_face_up_or_its_own(results, answer, shown, odds, first):
    assert {each.verdict for each in results(answer, shown, odds, first).values()} == {"proved"}


@pytest.mark.parametrize("first", ["pass", UNCOMPILED])
def test_a_look_that_no_random_run_finds_is_refused_too(results, first):
    found = results("row.index(2) if heads == 14 else 0", first=first, coins=14)["played"]
    assert found.verdict == "error" and "reads a shuffled card" in found.message
