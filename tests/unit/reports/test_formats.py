"""One check with every kind of result, and with awkward text, as each format's own readers see it."""

import html
import json
import re
from urllib.parse import unquote

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt
from sarif_pydantic import Sarif
from support import commit, ruleproof, write

from ruleproof.reports.content.check_report import CheckReport
from ruleproof.reports.formats import markdown
from ruleproof.results.types import Example, Result

AWKWARD = "=1+1 <img src=x onerror=alert(1)> </td></svg> | `a` **b** _c_ [d](e) &amp; {0} 100%0A $f$ @g ]]> \\"
CONTROLS = "\x1b[2J\x00\u202e\ud800"
SHOWN = AWKWARD + r"\x1b[2J\x00\u202e\ud800"
RULES = f"""
TEXT = {AWKWARD + CONTROLS!a}
@dataclass(frozen=True)
class Sign:
    text: str = "blank"
    turn: int = 0
class Board(Game[Sign]):
    size: int = 2
    def start(self, play): return Sign()
    def step(self, s, play): return Sign(play.choose(TEXT, ("tidy", TEXT)), s.turn + 1)
    def over(self, s): return s.turn == self.size
@policy(TEXT, word=one_of("tidy", TEXT))
def always_say(s, word):
    {AWKWARD!a}
    return word
@contract(game=Board())
def holds(game):
    {AWKWARD!a}
    return game.playing(always_say).probability(lambda s: s.text == "<b>|$x$").max() == 0
@contract(xs=lists(ints(0)))
def unproved(xs): return sum(xs) >= 0
@known_failure(TEXT)
@contract(game=Board())
def known(game): return game.always(lambda s: s.turn < 2)
@contract(xs=lists(ints(0)))
def nowhere(xs):
    assume(False)
    return True
@known_failure("hoped for")
@contract(xs=lists(ints(0)))
def undecided(xs): return sum(xs) >= 0
@contract(game=Board())
def mistyped(game): return game.always(lambda s: s.trun < 2)
@contract(game=Board())
def broken(game):
    print("::error::from a rule")
    return game.always(lambda s: s.text != TEXT)
broken.function.__doc__ = TEXT
@contract
def commanding():
    "::error::from a docstring"
    return False
"""
FILE = "=a|b, <i>&.py"
FAILING = ["nowhere", "broken", "commanding", "mistyped", "undecided"]
EXTENSIONS = ("html", "md", "json", "xml", "sarif")


def named(contract):
    return f"{FILE[:-3]}/{contract}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The check runs in a subfolder of the repository."""
    root = tmp_path_factory.mktemp("repository")
    write(root / "game" / "invariants" / FILE, RULES)
    commit(root)
    reports = [part for extension in EXTENSIONS for part in ("--report", f"report.{extension}")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GITHUB_STEP_SUMMARY", str(root / "game" / "summary"))
        patch.setenv("FORCE_COLOR", "1")
        ran = ruleproof("check", "--format", "github", *reports, cwd=root / "game")
    assert ran.status == 2
    (root / "game" / "log").write_text(ran.out, encoding="utf-8")
    return root / "game"


def read(folder, name):
    return (folder / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_no_report_has_a_control_character(folder, extension):
    assert read(folder, f"report.{extension}").replace("\n", "").isprintable()


def test_json_has_failures_first_and_the_text_as_it_was(folder):
    contracts = json.loads(read(folder, "report.json"))["contracts"]
    assert [each["id"] for each in contracts] == list(map(named, [*FAILING, "known", "unproved", "holds"]))
    assert contracts[1]["promise"] == contracts[1]["counterexample"]["steps"][1]["state"]["text"] == AWKWARD + CONTROLS


def test_junit(folder):
    whole = JUnitXml.fromfile(str(folder / "report.xml"))
    (suite,) = whole
    assert [(case.name, [type(result).__name__ for result in case.result]) for case in suite] == [
        *((named(name), ["Failure"]) for name in FAILING[:3]),
        *((named(name), ["Error"]) for name in FAILING[3:]),
        (named("known"), ["Skipped"]),
        (named("unproved"), []),
        (named("holds"), []),
    ]
    assert {(part.tests, part.failures, part.errors, part.skipped) for part in (whole, suite)} == {(8, 3, 2, 1)}
    cases = list(suite)
    assert cases[1].result[0].message == "s.text != TEXT is false"
    assert f"\n  {SHOWN}\n" in cases[1].result[0].text
    assert "what happened" in cases[1].result[0].text
    assert cases[5].result[0].message == f"known failure: {SHOWN}"
    assert "Not proved" in cases[6].system_out


def test_sarif_has_problems_alone_at_paths_from_the_root(folder):
    (run,) = Sarif.model_validate_json(read(folder, "report.sarif")).runs
    assert [result.rule_id for result in run.results] == [rule.id for rule in run.tool.driver.rules]
    assert [result.rule_id for result in run.results] == list(map(named, FAILING))
    assert [result.level.value for result in run.results] == ["error"] * 4 + ["warning"]
    place = run.results[1].locations[0].physical_location
    assert re.fullmatch(r"[\w/%.]+", place.artifact_location.uri)
    source = (folder.parent / unquote(place.artifact_location.uri)).read_text().splitlines()
    assert "s.text != TEXT" in source[place.region.start_line - 1]


def test_sarif_text_has_no_placeholder_or_link(folder):
    rule = json.loads(read(folder, "report.sarif"))["runs"][0]["tool"]["driver"]["rules"][1]
    for part in ("shortDescription", "fullDescription", "help"):
        text = rule[part]["text"]
        assert "{{0}}" in text and r"\[d\](e)" in text
        assert re.sub(r"\\(.)|([{}])\2", r"\1\2", text).startswith(SHOWN)


def rendered(text):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)


def text_in(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def test_markdown_renders_as_the_text_itself(folder):
    page = rendered(read(folder, "report.md"))
    assert not set(re.findall(r"<(\w+)", page)) & {"img", "a", "em", "i", "script"}
    headings = [text_in(heading).rpartition("/")[2] for heading in re.findall("<h3>(.*)</h3>", page)]
    assert headings == [*FAILING, "Coverage"]
    cells = [text_in(cell) for cell in re.findall(r"<td[^>]*>(.*)</td>", page)]
    assert cells.count(SHOWN) == 2  # the state, and the known failure's reason
    assert {AWKWARD, f"{SHOWN} {SHOWN}", named("holds")} <= set(cells)
    assert "<code>@g</code>" in page and "<code>$f$</code>" in page


@pytest.mark.parametrize(
    "text",
    [
        "# a",
        "- a",
        "+ a",
        "-",
        "---",
        "1. a",
        "2) a",
        "=",
        "> a",
        "~~a~~",
        "```",
        "a_b_",
        "__a__",
        "![a](b)",
        "-5",
        "a\\",
    ],
)
def test_markdown_text_is_a_plain_paragraph_and_a_plain_cell(text):
    assert rendered(markdown.prose(text)) == f"<p>{html.escape(text)}</p>\n"
    for spelt in (markdown.prose(text), markdown.code(text)):
        assert text_in(re.search("<td>(.*)</td>", rendered(f"|h|\n|-|\n| {spelt} |"))[1]) == text


def test_markdown_fits_a_comment_and_says_what_it_left_out(tmp_path):
    results = [Result(f"s/c{k}", "word " * 900, "refuted", counterexample=Example("no")) for k in range(500)]
    text = markdown.markdown(CheckReport(results, False, {}, 1, tmp_path, tmp_path))
    assert len(text) < 65_536
    assert f"{500 - text.count('### ')} parts did not fit" in text


def test_github_gets_annotations_and_obeys_nothing_else(folder):
    first, *lines = read(folder, "log").splitlines()
    commands = lines[lines.index(f"::{first.removeprefix('::stop-commands::')}::") + 1 :]
    found = [re.fullmatch(r"::(\w+) file=([^,:]+),line=\d+,title=([^,:]+)::(.*)", line).groups() for line in commands]
    assert [unquote(title).rpartition("/")[2] for _, _, title, _ in found] == FAILING
    level, file, _, message = found[1]
    assert (level, unquote(file)) == ("error", f"game/invariants/{FILE}")
    assert unquote(message).startswith("s.text != TEXT is false\n")
    assert f"\n  {SHOWN}\n" in unquote(message)
    assert read(folder, "summary").strip() == read(folder, "report.md").strip()


def test_a_long_annotation_keeps_its_condition_and_its_end(tmp_path):
    rules = """
    class Walk(Game[tuple]):
        def start(self, play): return (0, "🎲" * 20)
        def step(self, s, play): return (s[0] + 1, "🎲" * 20 + str(s[0]))
    @contract(game=Walk())
    def c(game): return game.always(lambda s: s[0] < 30)
    c.function.__doc__ = "A long promise. 🎲 " * 300
    """
    ran = ruleproof("check", write(tmp_path / "a.py", rules), "--format", "github", cwd=tmp_path)
    message = unquote(ran.out.splitlines()[-1].split("::", 2)[2])
    assert 4000 < len(message.encode("utf-16-le")) // 2 <= 4096
    assert message.startswith("s[0] < 30 is false\n") and "s[0] is 30" in message[-200:]


def test_the_page_shows_the_text_itself_with_failures_first(folder, opened):
    page = opened(folder / "report.html")
    assert page.all("img, main script, main i:not(.bar i)") == []
    assert page.texts(".contract > summary code") == [*map(named, FAILING), "known", "unproved", "holds"]
    assert page.texts(".overview a") == list(map(named, [*FAILING, "known"]))
    assert page.each(".overview a", "document.getElementById(e.hash.slice(1)).tagName") == ["DETAILS"] * 6
    broken = page.all(".contract")[1]
    assert page.texts(".promise > span", broken)[0] == SHOWN
    assert page.texts("tbody tr:last-child td", broken) == ["1", SHOWN, f"{SHOWN} {SHOWN}", "1"]
    assert page.texts(".finding")[-1] == f"Finding: {SHOWN}"
    assert "Not proved" in page.texts("dl", page.all(".contract")[6])[0]
    assert '"<b>|$x$"' in page.texts("figcaption")[0]
    assert page.texts(".meaning") == [f"always_say: {AWKWARD}"]


def test_awkward_text_stays_text_in_a_plot_of_a_sweep(tmp_path, opened):
    write(tmp_path / "a.py", "class M(Model):\n    word: str = ''\n@contract\ndef c(): return M().word == '=1'")
    words = ["=1", "</svg><b>", "$x^$", "a|b", "#000001", "龍"]
    ran = ruleproof("sweep", "a.py", "--over", f"word={','.join(words)}", "--report", "a.html", cwd=tmp_path)
    assert (ran.status, ran.err) == (0, "")
    assert set(words) <= set(opened(tmp_path / "a.html").texts("svg text"))


@pytest.mark.parametrize(
    ("file", "message"),
    [("gone/a.html", "its folder does not exist"), ("taken.md", "not a file"), ("a.htm", "Did you mean .html")],
)
def test_a_path_that_cannot_be_written_is_refused_before_any_rule_runs(tmp_path, file, message):
    write(tmp_path / "a.py", "open('ran', 'w')\n@contract\ndef c(): return True")
    (tmp_path / "taken.md").mkdir()
    ran = ruleproof("check", "a.py", "--report", "fine.json", "--report", file, cwd=tmp_path)
    assert (ran.status, ran.out) == (2, "")
    assert file in ran.err and message in ran.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.py", "taken.md"]


def test_a_file_that_does_not_load_is_a_problem_on_its_line(tmp_path):
    write(tmp_path / "a.py", "x = 1\ncontract(")
    ruleproof("check", "a.py", "--report", "a.sarif", cwd=tmp_path)
    (result,) = Sarif.model_validate_json(read(tmp_path, "a.sarif")).runs[0].results
    place = result.locations[0].physical_location
    assert (place.artifact_location.uri, place.region.start_line) == ("a.py", 3)
