"""The page of a check as a reader uses it, in Chromium and in Firefox."""

import re

import pytest
from browsers import DESKTOP, PHONE, TABLET
from support import ruleproof, write
from webdriver import COMMAND, CONTROL, ENTER, ESCAPE, TAB, eventually

CAVE = '''
class Caver(NamedTuple):
    metres_below_the_entrance: int = 0
    metres_of_rope_that_are_left: int = 900
    crumbs_of_biscuit_in_the_bag: int = 500
    songs_that_have_been_sung: int = 0
    blisters_on_either_foot: int = 0
    lamp_oil: int = 3
class Cave(Game[Caver]):
    burn: int = 10
    def start(self, play): return Caver()
    def step(self, s, play):
        k = s.metres_below_the_entrance + 1
        return Caver(k, 900 - k, 500 - k, k, 2 * k, s.lamp_oil - (k % self.burn == 0))
    def over(self, s): return s.metres_below_the_entrance == 50
@contract(game=Cave(burn=12))
def the_lamp_stays_lit(game):
    """Nobody is left in the dark."""
    return game.always(lambda s: s.lamp_oil > 0)
@known_failure("the rope is cut short")
@contract(game=Cave())
def rope_is_never_short_at_the_very_bottom_of_the_cave(game):
    return game.always(lambda s: s.metres_of_rope_that_are_left > 897)
@contract(xs=lists(ints(0)))
def loot_adds_up(xs): return sum(xs) >= 0
@contract(n=ints())
def 龍_grows(n):
    """The dragon's hoard grows."""
    return n + 1 > n
'''
LAMP, ROPE = "cave/the_lamp_stays_lit", "cave/rope_is_never_short_at_the_very_bottom_of_the_cave"
LOOT, DRAGON, EXAMPLE = "cave/loot_adds_up", "cave/%E9%BE%8D_grows", "cave_examples/one_is_one"
EVERY = [LAMP, ROPE, LOOT, DRAGON]


def report_of(folder, rules):
    write(folder / "cave.py", rules)
    write(folder / "cave_examples.py", "@contract\ndef one_is_one(): return 1 == 1")
    assert ruleproof("check", ".", "--report", "cave.html", cwd=folder).status == 1
    return folder / "cave.html"


@pytest.fixture(scope="module")
def cave(tmp_path_factory):
    return report_of(tmp_path_factory.mktemp("cave"), CAVE)


def shown(page):
    return [each for each in page.each("details[data-verdict]", "e.checkVisibility() && e.id") if each]


def wait_until_revealed(page, anchor):
    """It is open, marked, in view and has the focus."""
    facts = """[e.id, e.open, getComputedStyle(e).outlineStyle, e.contains(document.activeElement),
        e.checkVisibility() && Math.abs(e.getBoundingClientRect().top / innerHeight - 0.45) < 0.46]"""
    wanted = [[anchor, True, "solid", True, True]]
    assert eventually(lambda: page.each(":target", facts), wanted.__eq__) == wanted


@pytest.mark.parametrize("size", [DESKTOP, TABLET, PHONE])
def test_the_first_screen_names_what_fails(cave, browser, size):
    page = browser.open(cave, size)
    assert page.texts(".overview a") == [LAMP, ROPE]
    assert max(page.each(".overview li", "e.getBoundingClientRect().bottom")) < size[1]
    if size == DESKTOP:
        assert page.texts(".gist") == ["Nobody is left in the dark.", "the rope is cut short"]
        assert max(page.each(".overview li", "e.offsetHeight")) < 36


def test_a_link_opens_and_marks_its_contract_each_time(cave, browser):
    page = browser.open(cave)
    for _ in range(2):
        page.all(".overview a")[1].click()
        wait_until_revealed(page, ROPE)
        page.press(ENTER)
        assert page.each(":target", "e.open") == [False]


@pytest.mark.parametrize(("fragment", "anchor"), [("cave/龍_grows", DRAGON), (EXAMPLE, EXAMPLE)])
def test_an_address_opens_its_contract_even_inside_a_fold(cave, browser, fragment, anchor):
    wait_until_revealed(browser.open(cave, PHONE, f"#{fragment}"), anchor)


def test_every_link_leads_somewhere_and_survives_a_new_contract(cave, browser, tmp_path):
    page = browser.open(cave)
    assert all(page.each("a", "document.getElementById(e.hash.slice(1)) !== null"))
    link = page.each(".permalink a", "e.hash")[2]
    later = report_of(tmp_path, "@contract\ndef newcomer(): return False\n" + CAVE)
    wait_until_revealed(page.open(later, fragment=link), LOOT)


def test_filters_by_verdict_add_up_and_clear(cave, browser):
    page = browser.open(cave)
    assert shown(page) == EVERY
    page.one("button[data-verdict='known failure']").click()
    assert (shown(page), page.texts(".overview a"), page.texts("output")) == ([ROPE], [ROPE], ["1 of 5 shown"])
    page.one("button[data-verdict='proved']").click()
    assert shown(page) == [ROPE, DRAGON, EXAMPLE]
    assert "Needs attention" not in page.texts("h2")
    page.one(".clear").click()
    assert (shown(page), page.all("[aria-pressed=true]")) == (EVERY, [])


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("DARK lamp", [LAMP]),
        ("cut short", [ROPE]),
        ("cave/loot_adds", [LOOT]),
        ("one is one", [EXAMPLE]),
        ("<b>.*(", []),
    ],
)
def test_search_reads_ids_promises_and_findings(cave, browser, words, found):
    page = browser.open(cave)
    page.one("input[type=search]").type(words)
    assert shown(page) == found
    assert page.texts("output") == ["1 of 5 shown" if found else "No contract matches"]


def test_a_link_to_a_contract_that_is_filtered_out_clears_the_filter(cave, browser):
    page = browser.open(cave)
    page.one("button[data-verdict='refuted']").click()
    page.evaluate("location.hash = arguments[0]", LOOT)
    wait_until_revealed(page, LOOT)


def test_the_keyboard_alone_searches_filters_and_follows_links(cave, browser):
    page = browser.open(cave)
    page.press("/", "cave/", "lamp")
    assert (page.each("input[type=search]", "e.value"), shown(page)) == (["cave/lamp"], [])
    page.press(ESCAPE)
    assert shown(page) == EVERY
    page.press(TAB, " ")
    assert shown(page) == [LAMP]
    assert page.each(":focus-visible", "[e.dataset.verdict, getComputedStyle(e).outlineStyle]") == [
        ["refuted", "solid"]
    ]
    page.press(ENTER, *[TAB] * 5, ENTER)
    wait_until_revealed(page, ROPE)


def steps(page):
    return page.texts(".steps td:first-child", page.one(".contract"))


def test_a_long_run_folds_to_the_steps_that_matter_and_unfolds(cave, browser):
    page = browser.open(cave)
    assert steps(page) == ["0", "⋮", "12", "⋮", "24", "⋮", "34", "35", "36"]
    assert page.texts(".gap td:last-child") == ["11 more steps", "11 more steps", "9 more steps"]
    page.one(".unfold input").type(" ")
    assert steps(page) == list(map(str, range(37)))


def test_the_deciding_column_is_in_view_at_720_pixels(cave, browser):
    page = browser.open(cave, TABLET)
    contract = page.one(".contract")
    assert page.texts("th.deciding", contract) == ["lamp_oil"]
    (edge,) = page.each(".run .scroll", "e.getBoundingClientRect().right", contract)
    assert max(page.each(".deciding", "e.getBoundingClientRect().right", contract)) <= edge <= 720


def test_a_counterexample_has_its_game_and_its_command_is_copied(cave, browser):
    page = browser.open(cave)
    assert page.texts(".game") == ["In Cave(burn=12)"]
    page.one(".command button").click()
    assert eventually(lambda: page.texts(".command button") == ["Copied"])
    modifier = COMMAND if page.evaluate("navigator.platform").startswith("Mac") else CONTROL
    page.one("input[type=search]").type(f"{modifier}v")
    assert page.each("input[type=search]", "e.value") == [f"ruleproof check . -k {LAMP}"]


BROKEN_WORDS = """(() => {
    const broken = [], walker = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/[a-z]+/gi)) {
        const range = new Range();
        range.setStart(walker.currentNode, word.index);
        range.setEnd(walker.currentNode, word.index + word[0].length);
        if (new Set([...range.getClientRects()].map(box => Math.round(box.top))).size > 1) broken.push(word[0]);
    }
    return broken;
})()"""


@pytest.mark.parametrize("size", [TABLET, PHONE])
def test_a_narrow_page_neither_scrolls_sideways_nor_breaks_a_word(cave, browser, size):
    page = browser.open(cave, size).unfold()
    assert page.evaluate("innerWidth") == size[0]
    fitting = "html, .card" + ", .run .scroll" * (size == PHONE)
    assert set(page.each(fitting, "e.scrollWidth - e.clientWidth")) == {0}
    assert page.evaluate(BROKEN_WORDS) == []


def test_without_its_script_the_page_is_whole_and_has_no_dead_control(cave, browser, tmp_path):
    (bare := tmp_path / "bare.html").write_text(re.sub("(?s)<script.*</script>", "", cave.read_text("utf-8")), "utf-8")
    page = browser.open(bare, fragment=f"#{ROPE}")
    assert shown(page) == EVERY
    assert page.each(":target", "getComputedStyle(e).outlineStyle") == ["solid"]
    assert page.texts("button:enabled, input[type=search]") == []
    page.one(".unfold").click()
    assert len(steps(page)) == 37


def test_the_page_runs_no_script_but_its_own(cave, browser, tmp_path):
    text = cave.read_text("utf-8").replace("</main>", "</main><script>document.title = 'changed'</script>")
    (edited := tmp_path / "edited.html").write_text(text, "utf-8")
    browser.visit(edited.as_uri())
    assert browser.evaluate("document.title") == "Rule check: 1 promise is broken"
    browser.open(cave)
