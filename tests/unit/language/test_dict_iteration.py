"""What CPython does in a loop over a dict that lost a key and gained one depends on its table, which a copy lacks."""

import sys
import sysconfig
import types

import pytest
from support import UNCOMPILED, file_results, write

GAME = """
import itertools, operator
from collections import Counter, UserDict
@dataclass
class S:
    hp: dict
    n: int = 0
class G(Game):
    def start(self, play):
        hp = Counter("abcdef") if {is_counter} else dict.fromkeys("abcdef", 1)
        del hp["f"]
        return S({kept})
    def step(self, s, play):
        hp = s.hp
        {first}
        for each in {items}:
            if "e" in str(each):
                {change}
        s.n += 1
    def over(self, s): return s.n == 1
@contract
def c(): return G().always(lambda s: s.n < 2)
"""
LIBRARY = """
def touch(mapping, key): mapping[key] = mapping.pop(key)
class Cache:
    def __init__(self, mapping): self.mapping = mapping
    def touch(self, key): touch(self.mapping, key)
"""
PUT_BACK = "hp['e'] = hp.pop('e')"


def result(tmp_path, items="hp", change=PUT_BACK, first="pass", kept="hp"):
    source = GAME.format(items=items, change=change, first=first, kept=kept, is_counter="Counter" in change)
    return file_results(write(tmp_path / "game.py", source))["c"]


@pytest.mark.parametrize(
    "items",
    [
        *("hp", "hp.items()", "enumerate(hp.items())", "zip(hp, range(9))", "iter(hp)", "reversed(hp)"),
        *("(k for k in hp)", "map(str, hp)", "itertools.chain(hp, 'x')", "itertools.chain.from_iterable([hp])"),
    ],
)
def test_every_way_to_read_the_dict_is_refused(tmp_path, items):
    found = result(tmp_path, items)
    assert found.verdict == "error" and "Loop over a copy" in found.message and "game.py:1" in found.message


@pytest.mark.parametrize(
    "change",
    [
        "del hp['e']; hp['e'] = 1",
        "hp['z'] = 1; del hp['z']",
        "hp.update([hp.popitem()])",
        "old = dict(hp); hp.clear(); hp.update(old)",
        "dict.pop(hp, 'e'); hp['e'] = 1",
        "operator.delitem(hp, 'e'); hp['e'] = 1",
        "hp -= Counter('z')",
    ],
)
def test_every_way_to_remove_a_key_is_refused(tmp_path, change):
    assert "Loop over a copy" in result(tmp_path, change=change).message


@pytest.mark.parametrize("items", ["hp", "hp.items()", "enumerate(hp.keys())"])
def test_a_user_dict_is_a_dict(tmp_path, items):
    assert "Loop over a copy" in result(tmp_path, items, kept="UserDict(hp)").message
    assert result(tmp_path, f"list({items})", kept="UserDict(hp)").verdict == "proved"


@pytest.mark.parametrize(
    ("items", "change", "verdict"),
    [
        ("hp", "recency.touch(hp, 'e')", "error"),
        ("hp", "recency.Cache(hp).touch('e')", "error"),
        ("list(hp)", "recency.touch(hp, 'e')", "proved"),
        ("hp", "recency.touch(dict(hp), 'e')", "proved"),
    ],
)
def test_a_library_may_remove_a_key_unseen(tmp_path, monkeypatch, items, change, verdict):
    monkeypatch.setitem(sys.modules, "recency", library := types.ModuleType("recency"))
    exec(compile(LIBRARY, f"{sysconfig.get_path('purelib')}/recency.py", "exec"), vars(library))
    found = result(tmp_path, items, change, first="import recency")
    assert found.verdict == verdict and (verdict == "proved" or "Loop over a copy" in found.message)


@pytest.mark.parametrize("first", ["pass", UNCOMPILED])
@pytest.mark.parametrize(
    ("items", "change", "verdict"),
    [
        ("list(hp)", PUT_BACK, "proved"),
        ("hp", f"{PUT_BACK}; break", "proved"),
        ("hp", "hp['e'] += hp.pop('absent', 1)", "proved"),
        ("hp", "other = dict(hp); other['e'] = other.pop('e')", "proved"),
        ("hp", "del hp['e']", "refuted"),
    ],
)
def test_what_python_defines_keeps_its_verdict(tmp_path, items, change, verdict, first):
    assert result(tmp_path, items, change, first).verdict == verdict


def test_a_loop_over_a_dict_that_is_kept_in_the_state_is_not_taken_for_a_constant(tmp_path):
    source = """
    class G(Game):
        def start(self, play): return [iter({1: 0, 2: 0, 3: 0}), 0]
        def step(self, s, play): s[1] = next(s[0]) if play.chance("go", 0.5) else s[1]
        def over(self, s): return s[1] == 3
    @contract
    def c(): return G().each_step(lambda a, b: b[1] - a[1] <= 1)
    """
    assert file_results(write(tmp_path / "game.py", source))["c"].verdict == "error"
