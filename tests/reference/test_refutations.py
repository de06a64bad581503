"""The reference contracts fail where their systems are known to break."""

import pytest
from support import ruleproof


def refuted(system, name, *options):
    ran = ruleproof("check", system, "-k", f"/{name}", *options, "--format", "json")
    assert (ran.status, ran.contracts[name]["verdict"]) == (1, "refuted")
    return ran.contracts[name]


@pytest.mark.parametrize(
    ("system", "name", "settings"),
    [
        ("muster", "no_safe_ratio", "seasons=1"),
        ("muster", "no_safe_threshold", "lead_time=0"),
        ("muster", "no_dominant_ratio", "raid_growth=0.5 raid_per_settler=0.3"),
        ("muster", "ends_within_24_turns", "seasons=4"),
        ("director", "threat_equals_spend", "version=free_premium"),
        ("director", "nothing_is_ever_trimmed", "version=trim_after"),
        ("director", "at_least_two_bodies", "version=trim_after"),
        ("director", "card_matches_director", "version=frozen_card"),
        ("director", "card_matches_director", "swarm_on_card=false"),
        ("director", "padding_adds_no_species", "version=reanchor"),
        ("director", "fresh_clan_gets_320_points", "version=no_floor"),
        ("end_condition", "at_most_five_rounds", "max_rounds=6"),
        ("end_condition", "collapse_leaves_greedy_wins", "problem_stress=flat"),
    ],
)
def test_refuted_through_set(system, name, settings):
    entry = refuted(system, name, *(f"--set={pair}" for pair in settings.split()))
    assert entry["settings"] == dict(pair.split("=") for pair in settings.split())


@pytest.mark.parametrize("engine", ["fuzz", "z3"])
@pytest.mark.parametrize(
    ("version", "name"), [("free_premium", "threat_equals_spend"), ("frozen_card", "card_matches_director")]
)
def test_refuted_by_one_engine_alone(engine, version, name):
    entry = refuted("director", name, "--set", f"version={version}", "--engine", engine)
    assert {evidence["engine"] for evidence in entry["evidence"]} == {engine}


def test_half_a_table_is_a_majority_with_two_seats():
    entry = refuted("end_condition", "one_stressed_seat_is_no_collapse", "--set", "majority=half")
    assert entry["counterexample"]["inputs"] == {"seats": 2}


def test_the_free_premium_gets_past_the_budget_contract():
    ran = ruleproof("check", "director", "-k", "spend_within", "--set", "version=free_premium", "--require-proof")
    assert ran.status == 0
