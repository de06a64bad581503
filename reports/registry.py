"""The files that `--report` writes, by extension."""

from collections.abc import Callable

from ..results.types import Answer
from .content.balance import balance_json
from .content.check_report import CheckReport
from .content.json_values import answer_json
from .content.mutation import Score, score_json
from .content.sweep_report import Sweep
from .formats.check_json import check_json
from .formats.junit import junit
from .formats.markdown import markdown, score_markdown
from .formats.sarif import sarif
from .formats.sweep_json_csv import sweep_csv, sweep_json


# The pages are imported only when one is wanted, since matplotlib takes half a second to import.
def _check_page(check_report: CheckReport) -> str:
    from .html.render import check_page

    return check_page(check_report)


def _sweep_page(sweep: Sweep) -> str:
    from .html.render import sweep_page

    return sweep_page(sweep)


def _score_page(score: Score) -> str:
    from .html.render import score_page

    return score_page(score)


def _answer_page(answer: Answer, title: str) -> str:
    from .html.render import answer_page

    return answer_page(answer, title)


def _balance_page(answer: Answer, title: str) -> str:
    from .html.render import balance_page

    return balance_page(answer, title)


OF_A_CHECK: dict[str, Callable[[CheckReport], str]] = {
    "html": _check_page,
    "md": markdown,
    "json": lambda check_report: check_json(check_report, check_report.ranked),
    "xml": junit,
    "sarif": sarif,
}
OF_MUTANTS: dict[str, Callable[[Score], str]] = {"html": _score_page, "md": score_markdown, "json": score_json}
OF_A_SWEEP: dict[str, Callable[[Sweep], str]] = {"csv": sweep_csv, "json": sweep_json, "html": _sweep_page}
OF_AN_ANSWER: dict[str, Callable[[Answer, str], str]] = {
    "html": _answer_page,
    "json": lambda answer, _title: answer_json(answer, odds=True) + "\n",
}
OF_A_BALANCE: dict[str, Callable[[Answer, str], str]] = {
    "html": _balance_page,
    "json": lambda answer, _title: balance_json(answer) + "\n",
}
