"""Syntax that the compiler does not know runs in CPython. CI runs this file on the newest Python too."""

import sys

import pytest
from support import results_of, ruleproof, write

# The first Python that reads it, and the body of a rule that gives n + 1.
BODIES = {
    "except*": ((3, 11), "try: raise ExceptionGroup('', [KeyError()])\n except* KeyError: n += 1\n return n"),
    "alias": ((3, 12), "type Many[T] = list[T] | None\n return n + 1"),
    "generic function": ((3, 12), "def size[SHADOWED](): return SHADOWED != 7\n return n + size()"),
    "generic class": ((3, 12), "class Box[T]: size = 1\n return n + Box.size"),
    "t-string": ((3, 14), 'return t"{n + 1} of {n / 2:.1f}".values[0]'),
    "unpacked list": ((3, 15), "return sum([*part for part in ((n,), (1,))])"),
    "unpacked generator": ((3, 15), "return sum(*part for part in ((n,), (1,)))"),
    "unpacked dict": ((3, 15), "return {**part for part in ({0: 0}, {0: n + 1})}[0]"),
}
READABLE = {name: body for name, (version, body) in BODIES.items() if sys.version_info >= version}


def rules_with(body, k=0):
    return (
        f"SHADOWED = 7\n@rules\ndef up{k}(n):\n {body}\n"
        f"@contract(n=ints(0, 3))\ndef holds{k}(n): return up{k}(n) == n + 1\n"
    )


@pytest.mark.parametrize("name", READABLE)
def test_the_verdicts_are_cpythons(name):
    more = "@contract(n=ints(0))\ndef unbounded(n): return up0(n) > n\n"
    more += "@contract(n=ints(0))\ndef fails(n): return up0(n) < 3"
    results = results_of(rules_with(READABLE[name]) + more, max_states=100)
    assert [result.verdict for result in results.values()] == ["proved", "tested", "refuted"]
    assert "is not compiled" in results["unbounded"].notes[0]


@pytest.mark.skipif(sys.version_info < (3, 14), reason="The syntax is newer than this Python.")
def test_a_list_of_errors_without_brackets_is_compiled():
    body = "try: return (1, 2)[n] * 0\n except KeyError, IndexError: return 0"
    results = results_of(rules_with(body) + "@contract(n=ints(0))\ndef zero(n): return up0(n) == 0")
    assert (results["zero"].verdict, results["zero"].notes) == ("proved", [])


def test_coverage_and_mutation_read_it_without_a_warning(tmp_path):
    write(tmp_path / "a.py", "".join(rules_with(body, k) for k, body in enumerate(READABLE.values())))
    checked = ruleproof("check", "a.py", "--floats", cwd=tmp_path)
    assert (checked.status, checked.err) == (0, "")
    mutated = ruleproof("mutate", "a.py", cwd=tmp_path)
    assert "mutants caught" in mutated.out and "type Many" not in mutated.out and 't"{' not in mutated.out


@pytest.mark.skipif(sys.version_info < (3, 15), reason="Unpacking in a comprehension is new in Python 3.15.")
@pytest.mark.parametrize(
    "first",
    [
        "[*part for part in [SUITS]][0]",
        "next(*part for part in [SUITS])",
        "next(iter({**part for part in [{suit: 0 for suit in SUITS}]}))",
    ],
)
def test_unpacking_does_not_hide_the_order_of_a_set(first):
    (result,) = results_of(f"SUITS = set('ab')\n@contract\ndef c(): return {first} == 'a'").values()
    assert result.verdict == "error" and "order" in result.message
