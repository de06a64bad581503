"""The HTML reports in a browser: what they plot, and how they look."""

import re
from itertools import pairwise

import pytest
from browsers import PHONE
from support import ruleproof, write

MINE = """
class Mine(Game[tuple]):
    risk: Number = 0.5
    depth: int = 3
    lamp: bool = False
    def start(self, play): return 0, "digging"
    def step(self, s, play):
        if s[0] == self.depth or play.choose("leave", (False, True), sees=s): return s[0], "home"
        return (0, "buried") if play.chance("fall", self.risk / (1 + self.lamp)) else (s[0] + 1, "digging")
    def over(self, s): return s[1] != "digging"
def home(s): return s[1] == "home"
def with_at_least(n): return lambda s: s[1] == "home" and s[0] >= n
@policy("leave", enough=ints(0))
def greedy(s, enough): return s[0] >= enough
@policy("leave", mood=one_of("shy", "bold"))
def moody(s, mood): return s[0] >= (1 if mood == "shy" else 2)
@policy("leave", a=ints(0, 1), b=ints(0, 1))
def paired(s, a, b): return s[0] >= 2 * a + b
"""


@pytest.fixture(scope="module")
def muster(tmp_path_factory):
    file = tmp_path_factory.mktemp("report") / "muster.html"
    words = "no_safe_ratio or no_dominant or allocation or three_settlers or without_lead_time or pack"
    assert ruleproof("check", "muster", "director", "-k", words, "--report", file).status == 0
    return file


def test_survival_is_a_step_curve_beside_adaptive_and_optimal_play(muster, opened):
    plot = (page := opened(muster)).plot("Probability", "Muster, played by ratio")
    assert page.legend(plot) == [
        "ratio best at 0.5 ≤ r < 2/3 64.10%",
        "optimal play (highest) 94.91%",
        "adaptive(opening=0.5) 82.34%",
    ]
    curve = page.line(plot, "accent")
    assert all(a[0] == b[0] or a[1] == b[1] for a, b in pairwise(curve))
    assert {(0, 0), (0.33, 49.82), (0.5, 64.1), (0.67, 64.1), (0.67, 34.07), (1, 0)} <= set(curve)
    assert [{y for _, y in page.line(plot, colour)} for colour in ("green", "yellow")] == [{94.91}, {82.34}]


def test_a_plot_says_what_its_policies_mean(muster, opened):
    meanings = (page := opened(muster)).texts(".meaning", page.plot("Probability", "Muster, played by ratio"))
    assert [meaning.partition(": ")[0] for meaning in meanings] == ["ratio", "adaptive"]
    assert "repairs, then whole spears" in meanings[0]


def test_a_curve_is_not_set_beside_the_figures_of_another_game(muster, opened):
    plot = (page := opened(muster)).plot("Probability", "lead_time=0), played by ratio")
    assert page.legend(plot)[1:] == ["adaptive(opening=0.5) 100%"]


def test_the_cells_of_the_safe_search(muster, opened):
    plot = (page := opened(muster)).plot("sure to reach", "played by ratio")
    assert page.legend(plot) == ["▨ can lose 14 cells"]
    assert len(page.all("path[style*='fill: var(--soft)']", plot)) >= 14
    assert page.texts("td", plot)[0] == "0 ≤ r < 1/3"


def test_systems_findings_and_evidence(muster, opened):
    page = opened(muster)
    assert page.texts(".systems li") == ["muster 2 proved, 3 known failures", "director 1 known failure"]
    assert "Finding: keeping 7 spears is optimal" in page.texts(".finding")
    (told,) = page.texts("[id='muster/allocation_stays_live']")
    assert "exact over" in told and "highest probability of won" in told
    assert len(page.all("[id='director/opener_is_a_pack'] .steps tbody tr")) > 1


def test_nothing_is_wider_than_a_phone(muster, browser):
    page = browser.open(muster, PHONE).unfold()
    assert set(page.each("html, .card, .example .scroll", "e.scrollWidth - e.clientWidth")) == {0}
    assert min(page.each("svg text", "e.getBoundingClientRect().height")) > 9


def lightness(colour):
    parts = [float(part) / 255 for part in re.findall(r"[\d.]+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["dark", "light"])
def test_all_text_stands_out_from_its_card(muster, opened, scheme):
    page = opened(muster)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    page.session.command("/goog/cdp/execute", {"cmd": "Emulation.setEmulatedMedia", "params": {"features": features}})
    paper = lightness(page.each(".card", "getComputedStyle(e).backgroundColor")[0])
    assert (paper > 0.5) == (scheme == "light")
    inks = page.each(".card :is(span, a, td, p, text)", "getComputedStyle(e)[e.tagName == 'text' ? 'fill' : 'color']")
    assert min((max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) for ink in map(lightness, set(inks))) >= 4.5


def test_lines_differ_without_colour(muster, opened):
    plot = (page := opened(muster)).plot("Probability", "Muster, played by ratio")
    assert len(set(page.each(".legend path", "getComputedStyle(e).strokeDasharray", plot))) == 3


def test_any_games_open_constants_get_plots(tmp_path, opened):
    contracts = """
@contract(game=Mine(), n=one_of(1, 2))
def curves(game, n):
    rich = with_at_least(n)
    return game.playing(greedy).probability(rich).max() <= game.probability(rich).max()
@contract(game=Mine())
def bars(game): return game.playing(moody).mean(lambda s: s[0]).max() > 0
@contract(game=Mine())
def two(game): return game.playing(paired).probability(home).min() < 1
@contract(game=Mine())
def safe(game): return game.playing(greedy).can_force(home)
"""
    write(tmp_path / "mine.py", MINE + contracts)
    assert ruleproof("check", "mine.py", "--report", "mine.html", cwd=tmp_path).status == 0
    page = opened(tmp_path / "mine.html")
    curves = [page.plot("Probability", "by enough", f"with n={n}") for n in (1, 2)]
    assert list(map(page.legend, curves)) == [
        ["greedy best at enough = 1 50.00%", "optimal play (highest) 50.00%"],
        ["greedy best at enough = 2 25.00%", "optimal play (highest) 25.00%"],
    ]
    assert {(0.5, 50), (1.5, 50), (1.5, 25), (2.5, 12.5)} <= set(page.line(curves[0], "accent"))
    assert {"mood = shy", "mood = bold"} <= set(page.texts("svg text", page.plot("by mood")))
    assert page.legend(page.plot("by a and b")) == ["★ paired best at a = 1, b = 1 12.50%"]
    assert page.texts(".scale", page.plot("by a and b")) == ["12.50% 100%"]
    assert "Yes: enough = 0" in page.plot("sure to reach").text


def test_a_check_and_an_answer_draw_a_distribution_and_the_course_of_its_game(tmp_path, opened):
    contract = """
def gold(s): return s[0]
@policy("leave")
def patient(s): return False
@contract(game=Mine(risk=0.25))
def c(game): return game.playing(patient).distribution(gold).quantile(0.9) == 3
"""
    write(tmp_path / "mine.py", MINE + contract)
    question = "odds", "mine.py:Mine", "gold", "--distribution", "--policy", "patient", "--set", "risk=0.25"
    for command in (("check", "mine.py"), question):
        assert ruleproof(*command, "--report", "mine.html", cwd=tmp_path).status == 0
        page = opened(tmp_path / "mine.html")
        assert page.texts("td", page.plot("gold")) == ["0", "57.81% (37/64)", "3", "42.19% (27/64)"]
        assert "sampled games of Mine(risk=0.25). Play: patient." in page.plot("Spread of state[0]").text


def swept(tmp_path, opened, *overs, claim="odds > 0.2", flags=(), status=0):
    odds = "Mine().playing(greedy, enough=9).probability(home)"
    write(tmp_path / "mine.py", f"{MINE}@contract\ndef c():\n    odds = {odds}\n    return {claim}")
    flags = [*flags, *(part for over in overs for part in ("--over", over))]
    assert ruleproof("sweep", "mine.py", *flags, "--report", "mine.html", cwd=tmp_path).status == status
    return opened(tmp_path / "mine.html", size=PHONE)


def grid_of(page, plot, pattern):
    """The texts in a map's cells, in rows as they are seen."""
    place = "[Math.round(e.getBoundingClientRect().y), e.getBoundingClientRect().x, e.textContent]"
    cells = sorted(text for text in page.each("svg text", place, plot) if re.fullmatch(pattern, text[2]))
    return [[text for y, _, text in cells if y == row] for row in sorted({y for y, _, _ in cells})]


def texts_inside(page, plot, colour):
    """The texts within the box round all the lines of that colour."""
    boxes = page.each(
        f":scope > svg path[style*='stroke: var(--{colour})']", "e.getBoundingClientRect().toJSON()", plot
    )
    (left, top), (right, bottom) = (
        [pick(box[side] for box in boxes) for side in sides]
        for pick, sides in ((min, ("left", "top")), (max, ("right", "bottom")))
    )
    texts = page.each("svg text", "[e.textContent, e.getBoundingClientRect().toJSON()]", plot)
    return [text for text, box in texts if left < box["x"] < right and top < box["y"] + box["height"] / 2 < bottom]


def test_a_sweep_of_two_settings_is_a_heat_map(tmp_path, opened):
    page = swept(tmp_path, opened, "depth=3,1,2", "risk=0.75,0.25,1/2", claim="odds > 0.5")
    assert grid_of(page, page.plot("Where it holds"), "[✓✗]") == [list("✗✗✗"), list("✗✗✗"), list("✓✓✗")]
    heat = page.plot("Probability")
    assert grid_of(page, heat, ".*%")[:2] == [["25.00%", "6.25%", "1.56%"], ["50.00%", "25.00%", "12.50%"]]
    assert page.texts(".scale", heat) == ["1.56% 75.00%"]
    assert page.legend(heat) == ["promised above 50%", "☐ today depth=3, risk=1/2"]
    assert texts_inside(page, heat, "ink") == ["12.50%"]
    assert texts_inside(page, heat, "green") == ["75.00%", "56.25%"]
    assert page.texts(".today") == ["Today's setting is depth=3, risk=1/2. Its verdict: refuted."]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_sweep_of_one_setting_is_a_line_to_scale_with_today_and_the_promised_band(tmp_path, opened):
    page = swept(tmp_path, opened, "depth=4,1,2", claim="(odds >= 0.2) & (0.4 >= odds)")
    plot = page.plot("Odds")
    assert page.line(plot, "accent") == [(1, 50), (2, 25), (4, 6.25)]
    assert {x for x, _ in page.line(plot, "ink")} == {3}
    assert {y for _, y in page.corners(plot, "[style*='fill: var(--green)']")} == {20, 40}
    assert page.legend(plot)[1:] == ["promised 20% to 40%", "today depth=3"]
    assert page.texts("td:first-child") == ["1", "2", "4"]
    assert "is not a point of this grid" in page.texts(".today")[0]


def test_a_third_setting_gets_a_map_for_each_value_on_one_scale(tmp_path, opened):
    page = swept(tmp_path, opened, "lamp=true,false", "depth=2:3:1", "risk=0.5:0.75:0.25")
    maps = [page.plot("Where it holds", f"lamp={lamp}") for lamp in ("true", "false")]
    assert [grid_of(page, each, "[✓✗]") for each in maps] == [[list("✓✓"), list("✓✓")], [list("✗✗"), list("✓✗")]]
    assert ["today" in each.text for each in maps] == [False, True]
    assert page.texts(".scale") == ["1.56% 56.25%"] * 2


def test_a_sweep_that_decides_nothing_does_not_say_that_the_promise_fails(tmp_path, opened):
    page = swept(tmp_path, opened, "depth=1,2", flags=["--engine", "z3"], status=3)
    assert page.texts("p", page.plot("Where it holds")) == ["No point here was decided."]


@pytest.mark.parametrize(
    ("default", "flags", "status", "headline", "colour"),
    [
        (1, ["--set", "gold=5"], 0, "✓ These settings mend 1 known failure", "green"),
        (5, [], 1, "✗ 1 known failure is mended: remove its mark", "red"),
    ],
)
def test_a_mended_known_failure_gives_one_signal(tmp_path, opened, default, flags, status, headline, colour):
    rules = (
        f"class M(Model):\n    gold: int = {default}\n@known_failure('poor')\n@contract\ndef c(): return M().gold > 2"
    )
    ran = ruleproof("check", write(tmp_path / "a.py", rules), *flags, "--report", "a.html", cwd=tmp_path)
    page = opened(tmp_path / "a.html")
    assert (ran.status, page.texts("h1"), ran.out[0]) == (status, [headline], headline[0])
    tones = page.each(
        ":is(.green, .red, .yellow, .cyan):not(footer *)", "e.className.match(/green|red|yellow|cyan/)[0]"
    )
    assert set(tones) == {colour}
    assert page.texts(".finding") == ["Mended: poor"]
