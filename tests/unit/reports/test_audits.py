"""Coverage, readings, doubles and mutants in each format, with awkward text in the rules."""

import pytest
from browsers import PHONE
from junitparser import JUnitXml
from markdown_it import MarkdownIt
from sarif_pydantic import Sarif
from support import ruleproof, write

AWKWARD = "<img src=x onerror=alert(1)> | ``` **b** [d](e) @g"
RULES = f"""
class Till(Model):
    way: str = reading("plain", {AWKWARD!r})
    def cents(self, n):
        if n < 0 and self.way != {AWKWARD!r}: return 0
        return math.floor(n * 0.29 * 100)
@contract(till=Till(), n=ints(0))
def in_cents(till, n): return till.cents(n) == 29 * n or str(n) == {AWKWARD!r}
@contract(till=Till())
def plain(till): return till.way == "plain"
"""
OF_A_CHECK = (
    "2 promises are broken under another reading or in doubles",
    "depends on way",
    "28.999999999999996",
    "one-sided",
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("audits") / "till.py", RULES).parent
    reports = [f"--report=check.{kind}" for kind in ("html", "md", "xml", "sarif")]
    checked = ruleproof("check", "till.py", "--readings", "--floats", *reports, cwd=folder)
    mutated = ruleproof("mutate", "till.py", "--report=mutants.html", "--report=mutants.md", cwd=folder)
    assert (checked.status, mutated.status) == (1, 0)
    (folder / "check.txt").write_text(checked.out)
    (folder / "mutants.txt").write_text(mutated.out)
    return folder


@pytest.mark.parametrize("kind", ["txt", "md", "html"])
@pytest.mark.parametrize(("name", "facts"), [("check", OF_A_CHECK), ("mutants", ("survived", "+ if False: return 0"))])
def test_each_report_has_the_findings_and_text_stays_text(folder, opened, kind, name, facts):
    file = folder / f"{name}.{kind}"
    text = file.read_text()
    if kind == "md":
        (file := folder / "rendered.html").write_text(
            "<meta charset=utf-8>" + MarkdownIt().enable("table").render(text)
        )
    if kind != "txt":
        page = opened(file, size=PHONE)
        text = page.evaluate("document.body.innerText")
        assert page.all("img, a[href='e']") == []
        assert kind == "md" or page.evaluate("document.documentElement.scrollWidth") <= 360
    assert [fact for fact in (*facts, f"self.way != {AWKWARD!r}") if fact not in text] == []


def test_junit_and_sarif_fail_what_the_check_fails(folder):
    cases = [case for suite in JUnitXml.fromfile(str(folder / "check.xml")) for case in suite]
    kinds = {case.name: case.result[0].type for case in cases}
    assert kinds == {"till/plain": "refuted under another reading", "till/in_cents": "fails in doubles"}
    results = Sarif.model_validate_json((folder / "check.sarif").read_text()).runs[0].results
    assert [result.locations[0].physical_location.region.start_line for result in results] == [10, 6]


def test_the_first_screen_names_what_only_an_audit_found(folder, opened):
    lines = opened(folder / "check.html").texts(".overview .toned, .overview a")
    assert lines == ["✗ refuted under another reading", "till/plain", "✗ fails in doubles", "till/in_cents"]
