"""The manual's examples run as shown, and it covers the public surface. docs/development.md has the conventions."""

import importlib
import re
import shlex
import sys

import click
import pytest
from support import ROOT, git, needed, ruleproof, ruleproof_process, run

import ruleproof as package
from ruleproof.cli import main
from ruleproof.language.contracts import Contract
from ruleproof.runner.project.discovery import BUNDLED

PAGES = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose(page):
    return BLOCK.sub("", read(page))


def undocumented(names, page):
    """The names that are in none of the page's code spans."""
    words = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`]+)`", prose(page)))))
    return sorted(set(names) - words)


def tidy_lines(output):
    lines = (" ".join(line.split()) for line in output.splitlines())
    return [re.sub(r" in [\d.]+ s(?=$| \()", " in N s", line) for line in lines if line]


def matches(shown, real):
    def pattern(line):
        return (
            r"(?:.*\n)*" if line == "..." else ".*".join(re.escape(part.strip()) for part in line.split("...")) + "\n"
        )

    return bool(re.fullmatch("".join(map(pattern, tidy_lines(shown))), "".join(f"{x}\n" for x in tidy_lines(real))))


def save(folder, kind, block):
    header, _, body = block.partition("\n")
    named = re.fullmatch(r"(?:#|//) ([\w/.-]+\.\w+)(, continued)?", header)
    assert named, f"A {kind} block must start with its file's name:\n{block}"
    path = folder / named[1]
    if kind == "diff":
        lines = body.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] in marks) for marks in (" -", " +"))
        before = path.read_text(encoding="utf-8")
        assert before.count(old) == 1, f"The diff does not apply:\n{block}"
        block = before.replace(old, new)
    elif named[2]:
        block = f"{path.read_text(encoding='utf-8')}\n\n{body}"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(block, encoding="utf-8")


def run_transcript(folder, block, run_ruleproof):
    before, *entries = re.split(r"^\$ ", block, flags=re.MULTILINE)
    assert not before, f"A transcript must start with a command:\n{block}"
    ran = None
    for entry in entries:
        command, _, shown = entry.partition("\n")
        if command == "echo $?":
            assert ran.status == int(shown), ran.text
            continue
        program, *arguments = shlex.split(command)
        if program == "git":
            assert matches(shown, git(*arguments, cwd=folder))
            continue
        assert program == "ruleproof"
        ran = run_ruleproof(*arguments, cwd=folder)
        assert matches(shown, ran.out), f"$ {command}\nThe page shows:\n{shown}\nIt printed:\n{ran.text}"


@pytest.mark.parametrize("page", PAGES)
def test_examples_run_as_shown(page, tmp_path, request):
    if page == "docs/cache.md":
        request.getfixturevalue("cache")
    for kind, block in BLOCK.findall(read(page)):
        if kind == "js":
            needed("node")
        if kind == "console":
            run_transcript(tmp_path, block, ruleproof_process if page == "README.md" else ruleproof)
        elif kind != "sh":
            save(tmp_path, kind, block)


@pytest.mark.parametrize(
    ("shown", "real", "alike"),
    [
        ("a ...\n...\n1 proved in 0.1 s", "a  b\n\nc\nd\n1 proved in 12.5 s", True),
        ("a\n...", "a", True),
        ("a", "a\nb", False),
        ("a ...", "a\nb", False),
        ("a\nb", "b\na", False),
        ("1/2", "1/25", False),
    ],
)
def test_only_what_is_elided_may_differ(shown, real, alike):
    assert matches(shown, real) == alike


def test_every_public_name_is_in_the_api_page():
    classes = (package.Game, package.Play, package.Figure, package.Distribution, package.Program)
    methods = [name for cls in classes for name in dir(cls) if name[0] != "_" and callable(getattr(cls, name))]
    assert not undocumented([*package.__all__, *methods, *package.Game._reserved], "docs/api.md")


def test_the_command_line_page_has_every_command_and_exactly_the_real_flags():
    options = [p for command in (main, *main.commands.values()) for p in command.params if isinstance(p, click.Option)]
    flags = {flag for option in options for flag in (*option.opts, *option.secondary_opts)} | {"-h", "--help"}
    assert not undocumented([*main.commands, *flags], "docs/cli.md")
    assert set(re.findall(r"`(--[\w-]+)", prose("docs/cli.md"))) <= flags


@pytest.mark.parametrize("system", BUNDLED)
def test_every_bundled_contract_is_on_its_page(system):
    modules = [importlib.import_module(f"ruleproof.invariants.{system}{suffix}") for suffix in ("", "_examples")]
    contracts = [name for module in modules for name, value in vars(module).items() if isinstance(value, Contract)]
    assert contracts
    assert not undocumented(contracts, f"docs/systems/{system}.md")


def test_the_readme_links_every_page():
    assert not [page for page in PAGES[1:] if f"]({page})" not in read("README.md")]


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], link


def test_the_test_on_the_page_about_solve_passes(tmp_path):
    ((kind, block),) = BLOCK.findall(read("docs/solve.md"))
    save(tmp_path, kind, block)
    assert "1 passed" in run(sys.executable, "-m", "pytest", "-q", cwd=tmp_path)
