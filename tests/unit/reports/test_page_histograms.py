"""Histograms and the course of a game: on the page of an answer, on that of a check, and in a notebook's cell."""

import re
from fractions import Fraction

import pytest
from browsers import PHONE

from ruleproof.reports.content.check_report import CheckReport
from ruleproof.reports.html.render import answer_page, check_page, histogram_fragment
from ruleproof.results.types import (
    UNDECIDED,
    Answer,
    Bar,
    Cell,
    Course,
    DrawnValue,
    Estimate,
    Example,
    FigureValue,
    Histogram,
    Interval,
    Move,
    Result,
    Situation,
    Spread,
    Step,
    Topic,
)

MARKUP = "</svg><img src=x> $a^$"


def exactly(*number):
    return Estimate(Fraction(*number), Fraction(*number))


def histogram_of(weights, **more):
    bars = [Bar(value, exactly(weight, sum(weights.values()))) for value, weight in weights.items()]
    return Histogram("loot", bars, **more)


LOOT = histogram_of(
    {1: 5, 2: 3, 6: 2},
    mean=exactly(23, 10),
    sd=exactly(19, 10),
    quantiles=[(Fraction(1, 2), exactly(1)), (Fraction(9, 10), exactly(6))],
)
COURSE = Course(
    "Mine(depth=4)", "greedy", 400, {"gold": [Spread(k, 400 - k, (0, k, 2 * k, 3 * k, 4 * k)) for k in range(3)]}
)


@pytest.fixture
def show(tmp_path, opened):
    def open_text(text, **options):
        (file := tmp_path / "page.html").write_text(text, encoding="utf-8")
        return opened(file, **options)

    return open_text


def bar_heights(page):
    return page.each("figure path[style*='fill: var(--accent)']", "e.getBoundingClientRect().height")


def test_a_histogram_has_its_bars_its_mean_and_its_quantiles(show):
    page = show(answer_page(Answer(histograms=[LOOT]), "mine.py:Mine loot"), size=PHONE)
    plot, heights = page.plot("Distribution of loot"), bar_heights(page)
    assert [height / heights[0] for height in heights] == pytest.approx([1, 0.6, 0.4], abs=0.01)
    assert {x for x, _ in page.line(plot, "ink")} == {2.3}
    assert page.texts(".quantiles li") == ["50% 1", "90% 6"]
    assert "Mean 2.3" in plot.text and "sampled" not in plot.text
    assert page.texts("td")[:2] == ["1", "50.00% (1/2)"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_many_values_share_bars_evenly(show):
    page = show(
        answer_page(Answer(histograms=[histogram_of(dict.fromkeys(range(0, 1800, 3), 1), mean=exactly(1))]), "")
    )
    heights = bar_heights(page)
    assert (len(heights), len({round(height) for height in heights})) == (60, 1)
    assert "Each bar covers a stretch of 30." in page.plot().text


def test_a_long_faint_tail_has_no_bars_and_the_plot_says_so(show):
    page = show(answer_page(Answer(histograms=[histogram_of({k: 2 ** (60 - k) for k in range(1, 61)})]), ""))
    assert len(bar_heights(page)) == 11
    assert "Rare values, outside 1 to 11, have no bar." in page.plot().text


@pytest.mark.parametrize("values", [[], [7], [True, False], [None, MARKUP], [10**400, 1], [10**20, 10**20 + 1]])
def test_any_values_can_be_drawn_and_stay_text(show, values):
    histogram = histogram_of(dict.fromkeys(values, 1), games=1000)
    for text in (answer_page(Answer(histograms=[histogram]), MARKUP), histogram_fragment(histogram)):
        page = show(f"{text}<meta charset=utf-8>")
        assert (len(page.all("tbody tr")), page.all("img")) == (len(values), [])
        assert len(page.all("svg path[style*='fill: var(--accent)']")) == len(values)
        assert "From 1,000 sampled games" in page.texts("body")[0]


def test_a_fragment_takes_the_notebooks_colour_and_leaves_no_style_or_script(show):
    fragment = histogram_fragment(LOOT)
    assert not re.search("<(style|script|link)| class=", fragment)
    page = show(f"<meta charset=utf-8><body style='background: black; color: white'>{fragment}")
    assert set(page.each("svg text", "getComputedStyle(e).fill")) == {"rgb(255, 255, 255)"}
    assert page.texts("tr")[:2] == ["In this share of games 50% 90%", "it is at most 1 6"]


def test_the_course_of_a_game_says_that_it_is_sampled_and_who_played(show):
    page = show(answer_page(Answer(courses=[COURSE]), ""))
    plot = page.plot("Spread of gold", "From 400 sampled games of Mine(depth=4). Play: greedy.")
    heights = page.each("svg [style*='fill: var(--accent)']", "e.getBoundingClientRect().height", plot)
    assert [height / heights[0] for height in heights] == pytest.approx([1, 3, 4], abs=0.02)
    assert page.texts("tr", plot)[::3] == ["Step Games 5% 25% 50% 75% 95%", "2 398 0 2 4 6 8"]


def test_a_check_has_each_histogram_in_its_contract_and_each_course_once(show, tmp_path):
    results = [Result(f"mine/{name}", "", "proved", histograms=[LOOT], courses=[COURSE]) for name in "ab"]
    page = show(check_page(CheckReport(results, False, {}, 1, tmp_path, tmp_path)))
    assert page.each("figure", "[e.querySelector('strong').textContent, e.closest('.contract')?.id]") == [
        ["Distribution of loot", "mine/a"],
        ["Distribution of loot", "mine/b"],
        ["Spread of gold, step by step", None],
    ]


def test_an_answer_has_its_figure_its_cells_its_best_moves_and_its_notes(show):
    cells = [Cell({"n": Interval(Fraction(k), Fraction(k))}, {"n": k}, value=exactly(k, 4)) for k in (1, 2)]
    topic = Topic("", "probability of won", "Mine()", "greedy", ("greedy",), docstrings=(("greedy", "Dig\n  n deep."),))
    figure = FigureValue("probability of won", exactly(1, 2), True, cells[1:], cells, topic)
    moves = [Move("dig", exactly(1, 2), exactly(0)), Move("leave", exactly(1, 4), exactly(1, 4))]
    situation = Situation(0, 0, [], Fraction(1), "next", 0, moves)
    page = show(answer_page(Answer(figure=figure, cells=cells, situations=[situation], notes=[MARKUP]), "Mine won"))
    assert page.texts(".answer p") == ["probability of won", "50.00% (1/2)", "Best at n = 2"]
    assert page.texts(".meaning", page.plot("by n")) == ["greedy: Dig n deep."]
    assert page.texts(".situation tbody tr") == ["dig 50.00% ← best", "leave 25.00% 25.00 points"]
    assert f"Note: {MARKUP}" in page.texts("p")


def test_an_answer_that_failed_says_why_and_shows_the_run(show):
    run = Example("it raised", steps=[Step([], 0), Step([DrawnValue("chance", "fall", True)], 1)])
    page = show(answer_page(Answer(UNDECIDED, message="First.\nSecond.", counterexample=run), "Mine won"))
    assert page.texts(".toned") == ["First.", "Second."]
    assert page.texts(".steps tbody tr") == ["0 0 start", "1 1 fall"]
