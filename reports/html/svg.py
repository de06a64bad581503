"""Matplotlib figures as inline SVG that takes its colours and its font from the page."""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from xml.etree import ElementTree

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...results.figure_text import short_figure_text
from ...results.types import Estimate, Result
from ..content.values import clipped, printable

# A plot is drawn in these, and each then becomes the page's CSS variable of that name, so dark mode needs no redrawing.
COLOURS = {
    name: f"#0000{k + 1:02x}"
    for k, name in enumerate(("ink", "soft", "line", "card", "accent", "green", "red", "yellow", "cyan", "violet"))
}
WIDTH = 3.8  # inches, which a phone shows without shrinking
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "text.color": COLOURS["ink"],
    "axes.labelcolor": COLOURS["soft"],
    "axes.edgecolor": COLOURS["soft"],
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": COLOURS["line"],
    "grid.linewidth": 0.6,
    "hatch.linewidth": 0.6,
    "xtick.color": COLOURS["soft"],
    "ytick.color": COLOURS["soft"],
}
_MAX_MAGNITUDE = 1e100
_FAINTEST, _STRONGEST = 0.06, 0.62  # of a heat map's fills. The strongest still lets a number be read on it.

# Left, right, bottom and top.
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Stroke:
    """Lines differ in their dashes too, so that they can be told apart without colour."""

    colour: str
    dashes: tuple[float, ...] = ()

    def draw(self, axes: Axes, xs: Sequence[float], ys: Sequence[float], marker: str = "") -> None:
        dashes = (0, [dash / 1.5 for dash in self.dashes]) if self.dashes else "-"
        width = 1.3 if self.dashes else 2
        axes.plot(xs, ys, color=COLOURS[self.colour], linestyle=dashes, linewidth=width, marker=marker, markersize=3.5)


STROKES = (
    Stroke("accent"),
    Stroke("green", (7, 3)),
    Stroke("yellow", (2, 3)),
    Stroke("violet", (9, 3, 2, 3)),
    Stroke("soft", (4, 5)),
)


@dataclass(frozen=True)
class Swatch:
    """A patch of a fill, with the mark that is written on it."""

    colour: str
    strength: float
    mark: str = ""


@dataclass(frozen=True)
class Scale:
    """What the faintest and the strongest fill of a heat map stand for."""

    low: str
    high: str
    strengths: tuple[float, float]


@dataclass(frozen=True)
class Key:
    """One line of a legend, with a stroke, a fill or a mark for its sample."""

    sample: Stroke | Swatch | str
    label: str
    value: str = ""
    remark: str = ""


@dataclass(frozen=True)
class Plot:
    title: str
    subtitle: str
    svg: Markup
    legend: list[Key] = field(default_factory=list)
    caption: str = ""
    headings: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)  # the same data, as a table
    source: Result | None = None  # the contract that worked it out
    facts: list[str] = field(default_factory=list)
    quantiles: dict[str, str] = field(default_factory=dict)  # by share of games
    meanings: dict[str, str] = field(default_factory=dict)  # each policy's docstring
    scale: Scale | None = None


def capitalised(text: str) -> str:
    """Only a plain word gets a capital, since `pity_roll()` is a name."""
    return text[0].upper() + text[1:] if re.match(r"[a-z]+,? ", text) else text


def label(text: str, max_length: int = 40) -> str:
    return clipped(printable(text), max_length)


def real(number: Fraction | float) -> float:
    """NaN, which is not drawn, for what no axis could hold."""
    return float(number) if -_MAX_MAGNITUDE < number < _MAX_MAGNITUDE else math.nan


def height_of(value: Estimate | None) -> float:
    if value is None:
        return math.nan
    return (real(value.low) + real(value.high)) / 2 if value.sampled is None else real(value.sampled)


def value_axis(axes: Axes, is_probability: bool, values: Iterable[float], vertical: bool = True) -> None:
    """Probabilities run from 0 to 100%, unless they are all small."""
    axis, limit = (axes.yaxis, axes.set_ylim) if vertical else (axes.xaxis, axes.set_xlim)
    axis.grid(visible=True)
    if is_probability:
        top = max((value for value in values if value > 0), default=1)
        top = 1 if top > 0.3 else top * 1.15
        limit(-0.03 * top * vertical, 1.04 * top)
        axis.set_major_formatter(PercentFormatter(1))


def fill(
    axes: Axes,
    boxes: Sequence[Box],
    colour: str,
    strength: float | list[float],
    hatch: str = "",
    separated: bool = True,
) -> None:
    corners = [[(left, bottom), (right, bottom), (right, top), (left, top)] for left, right, bottom, top in boxes]
    edge = 1.3 if len(boxes) <= 100 else 0.5 if len(boxes) <= 1000 else 0
    axes.add_collection(PolyCollection(corners, facecolors=COLOURS[colour], linewidths=0, alpha=strength))
    if hatch:
        axes.add_collection(
            PolyCollection(corners, facecolors="none", edgecolors=COLOURS[colour], linewidths=0, hatch=hatch, alpha=0.5)
        )
    if edge and separated:
        axes.add_collection(PolyCollection(corners, facecolors="none", edgecolors=COLOURS["card"], linewidths=edge))


class Shading:
    """The fills of the heat maps that share these values."""

    def __init__(self, values: Iterable[Estimate | None], is_probability: bool) -> None:
        known = sorted((value for value in values if value and not math.isnan(height_of(value))), key=height_of)
        ends = known[:1] + known[-1:]
        self._low, self._high = [height_of(end) for end in ends] or [0.0, 0.0]
        texts = [short_figure_text(end, is_probability) for end in ends]
        self.scale = Scale(texts[0], texts[1], (self.strength(ends[0]), self.strength(ends[1]))) if ends else None

    def strength(self, value: Estimate | None) -> float:
        if math.isnan(height := height_of(value)):
            return 0
        share = (height - self._low) / (self._high - self._low) if self._high > self._low else 0.5
        return _FAINTEST + (_STRONGEST - _FAINTEST) * share


class PlotBuilder:
    """Draws the plots of one page, whose ids must not clash."""

    def __init__(self) -> None:
        self.drawn = 0

    def svg(self, height: float, draw: Callable[[Axes], None]) -> Markup:
        self.drawn += 1
        text = io.StringIO()
        with style.context(["default", {**_STYLE, "svg.hashsalt": str(self.drawn)}]), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The browser's fonts draw the text, so a missing glyph is no matter.
            figure = Figure((WIDTH, height), layout="constrained")
            draw(figure.add_subplot())
            figure.savefig(text, format="svg", transparent=True)
        return _inline_svg(text.getvalue())


def _inline_svg(svg: str) -> Markup:
    root = ElementTree.fromstring(svg)
    variables = {code: f"var(--{name})" for name, code in COLOURS.items()}
    for element in list(root.iter()):
        element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.items()}
        element.tail = None
        if element.tag == "g":
            element.attrib.pop("id", None)
        if "style" in element.attrib:
            element.set(
                "style", re.sub(r"#\w{6}", lambda code: variables.get(code[0], code[0]), element.attrib["style"])
            )
    root.attrib = {"viewBox": root.attrib["viewBox"], "aria-hidden": "true"}
    return Markup(ElementTree.tostring(root, encoding="unicode"))
