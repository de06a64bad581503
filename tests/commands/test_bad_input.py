"""Each mistake ends in a message with the file, the line and the repair, and in the right exit status."""

import pytest
from malformed_game import STEP_LINE, game
from support import ruleproof, write


@pytest.mark.parametrize(
    ("step", "line", "advice"),
    [
        ("return S(s.hpp - 1)", STEP_LINE, "Did you mean hp?"),
        ("return replace(s, hpp=0)", STEP_LINE, "Did you mean"),
        ("return S(hp - 1)", STEP_LINE, "NameError"),
        ("return S(s.hp - 1, (k for k in (1, 2)))", STEP_LINE - 1, "state.bag is a generator"),
        ("s.hp -= 1", STEP_LINE, "dataclasses.replace"),
        ("replace(s, hp=0)", STEP_LINE - 2, "return a state on every path"),
        ("self.lives -= 1", STEP_LINE, "Keep what changes in the state"),
        ("return S(int(play.chance('hit', 25)))", STEP_LINE, "Keep it from 0 to 1"),
        ("return S(int(play.chance('hit', s.hp - 3.5)))", STEP_LINE, "'hit' is -0.5"),
        ("return S(__import__('secrets').randbelow(2))", STEP_LINE, "play.roll"),
        ("while True: play.chance('again', 0.5)", STEP_LINE - 1, "loop for ever"),
        ("return self.step(s, play)", STEP_LINE, "calls itself"),
        ("sys.exit(0)", STEP_LINE, "sys.exit"),
    ],
)
def test_a_malformed_rule_is_an_error_that_spares_the_other_contracts(tmp_path, step, line, advice):
    ran = ruleproof("check", game(tmp_path, step), cwd=tmp_path)
    assert ran.status == 2
    assert f"rules.py:{line}: " in ran.out
    assert advice in ran.out
    assert "proved   rules/good" in ran.out


def test_an_illegal_move_names_the_policy_and_the_options(tmp_path):
    file = game(tmp_path, "return S(play.choose('move', (0, 1)))", "game.playing(wild).never_stuck()")
    ran = ruleproof("check", file, cwd=tmp_path)
    assert ran.status == 2
    assert "rules.py:14: The policy wild made an illegal move: 7 for 'move', whose options were (0, 1)" in ran.out


def test_a_state_space_past_the_limit_is_unknown_and_names_the_flag(tmp_path):
    file = game(tmp_path, "return S(s.hp + play.roll('d', (1, 2)))", "game.probability(lambda s: s.hp == 10**9) == 0")
    ran = ruleproof("check", file, "--max-states", 5000, cwd=tmp_path)
    assert ran.status == 3
    assert "past the limit of 5,000 states, and hp was still growing; cap it or, if there is a cap, raise" in " ".join(
        ran.out.split()
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("@contract\ndef c(:\n return True", "broken.py:3: SyntaxError"),
        ("import no_such_module  # contract", "broken.py:2: ModuleNotFoundError"),
        (
            "@contract(x=intz())\ndef c(x): return True",
            "broken.py:2: NameError: name 'intz' is not defined. Did you mean ints",
        ),
        ("@contract\ndef c(): return False\n@contract\ndef c(): return True", "broken.py:3: this contract would never"),
    ],
)
def test_a_file_that_cannot_be_loaded_spares_the_others(tmp_path, source, message):
    game(tmp_path)
    write(tmp_path / "broken.py", source)
    ran = ruleproof("check", ".", cwd=tmp_path)
    assert ran.status == 2
    assert message in ran.out
    assert "proved   rules/good" in ran.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check rules.py --set lifes=2", "Did you mean lives?"),
        ("check rules.py --set lives=many", "a whole number"),
        ("check rules.py --set lives", "NAME=VALUE"),
        ("check director --set version=free_premum", "Did you mean free_premium?"),
        ("check rules.py -k goood", "Did you mean good?"),
        ("check rulez.py", "Did you mean rules.py?"),
        ("check", "No contracts to check"),
        ("check empty", "No contracts were found"),
        ("odds muster wonn", "Did you mean won?"),
        ("odds mustr won", "Did you mean muster?"),
        ("odds rules.py:H won", "no game called H"),
        ("safe muster won --policy ration", "Did you mean ratio"),
        ("odds muster won --policy ratio --set r=2", "numbers from 0 up to 1"),
        ("odds muster won --policy ratio --set spears=2", "no such setting"),
    ],
)
def test_bad_usage(tmp_path, arguments, message):
    game(tmp_path)
    (tmp_path / "empty").mkdir()
    ran = ruleproof(*arguments.split(), cwd=tmp_path)
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err
