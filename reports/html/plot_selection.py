"""Choosing the plots of one system: each once, however many contracts worked out the same thing."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from ...results.types import Course, FigureValue, Result, Search, Topic
from .course_plots import course_plots
from .histogram_plots import histogram_plot
from .region_plots import figure_plot, search_plot
from .svg import STROKES, Plot, PlotBuilder

MAX_PLOTS = 40  # of one system
_MAX_FEATURED = 6  # of each kind
_MAX_COURSES = 4  # of one system


@dataclass
class PlotSet:
    """The plots of the system's usual game are featured. Each other goes with the first contract that has it."""

    figures: list[Plot] = field(default_factory=list)
    searches: list[Plot] = field(default_factory=list)
    of_contract: dict[str, list[Plot]] = field(default_factory=lambda: defaultdict(list))
    courses: list[tuple[list[Plot], list[str]]] = field(default_factory=list)  # the commonest first
    left_out: int = 0


def select_plots(results: list[Result], builder: PlotBuilder) -> PlotSet:
    found: dict[tuple[type, Topic], tuple[Result, FigureValue | Search]] = {}
    fixed: dict[str, dict[str, FigureValue]] = defaultdict(dict)
    games: Counter[str] = Counter()
    for result in results:
        items: list[FigureValue | Search] = [*result.figures, *result.searches]
        games.update(dict.fromkeys((item.topic.game for item in items if item.topic), 1))
        for item in items:
            if item.topic and item.cells:
                found.setdefault((type(item), item.topic), (result, item))
            elif item.topic and isinstance(item, FigureValue) and item.topic.play:
                fixed[item.topic.key].setdefault(item.topic.play, item)
    plot_set = PlotSet(left_out=max(0, len(found) - MAX_PLOTS))
    same_title = Counter((kind, topic.quantity, topic.game, topic.play) for kind, topic in found)
    usual = max((topic.game for _, topic in found), key=games.__getitem__, default=None)
    for (_, topic), (result, item) in sorted(found.items(), key=lambda pair: pair[0][1].game != usual)[:MAX_PLOTS]:
        if isinstance(item, Search):
            plot, featured = search_plot(item, builder), plot_set.searches
        else:
            curves = {other.policies for kind, other in found if kind is FigureValue and other.key == topic.key}
            plot, featured = (
                figure_plot(item, topic, _reference_figures(fixed[topic.key], curves, result), builder),
                plot_set.figures,
            )
        is_ambiguous = same_title[type(item), topic.quantity, topic.game, topic.play] > 1 and topic.case
        plot = replace(plot, source=result, subtitle=plot.subtitle + f", with {topic.case}" * bool(is_ambiguous))
        is_featured = topic.game == usual and len(featured) < _MAX_FEATURED
        (featured if is_featured else plot_set.of_contract[result.id]).append(plot)
    _add_histograms(plot_set, results, builder)
    _add_courses(plot_set, results, builder)
    return plot_set


def _add_histograms(plot_set: PlotSet, results: list[Result], builder: PlotBuilder) -> None:
    """Each contract has its own. Those of failures are the last to be left out, then each contract's first."""
    every = [(result, k) for result in results for k in range(len(result.histograms))]
    every.sort(key=lambda pair: (pair[0].verdict == "proved", pair[1]))
    for result, k in every[:MAX_PLOTS]:
        plot_set.of_contract[result.id].append(histogram_plot(result.histograms[k], builder))
    plot_set.left_out += len(every[MAX_PLOTS:])


def _add_courses(plot_set: PlotSet, results: list[Result], builder: PlotBuilder) -> None:
    distinct: dict[tuple[str, str], Course] = {}
    uses: Counter[tuple[str, str]] = Counter()
    for course in (course for result in results for course in result.courses if course.fields):
        distinct.setdefault((course.game, course.play), course)
        uses[course.game, course.play] += 1
    ranked = [distinct[key] for key, _ in uses.most_common()]
    plot_set.courses = [course_plots(course, builder) for course in ranked[:_MAX_COURSES]]
    plot_set.left_out += sum(len(course.fields) for course in ranked[_MAX_COURSES:])


def _reference_figures(
    fixed: dict[str, FigureValue], curves: set[tuple[str, ...]], result: Result
) -> list[FigureValue]:
    """Other ways to play. A policy that has a curve is left out, unless this contract compares with it."""
    own = {figure.topic for figure in result.figures}
    topics = {play: figure.topic for play, figure in fixed.items() if figure.topic}
    kept = [play for play, topic in topics.items() if topic.policies not in curves or topic in own]
    kept.sort(key=lambda play: (bool(topics[play].policies), topics[play].policies in curves))
    if len(kept) >= len(STROKES):
        kept.sort(key=lambda play: (bool(topics[play].policies), topics[play] not in own))
    return [fixed[play] for play in kept]
