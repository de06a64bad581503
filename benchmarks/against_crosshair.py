"""Everyday Python, decided by ruleproof and by CrossHair.

python benchmarks/against_crosshair.py CROSSHAIR_PYTHON [FILE]

Each contract of the file is called true_... or false_..., and its inputs are whole numbers from 0 to a million.
"""

import ast
import json
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from processes import ROOT, measure, meets, uncached, use_two_cores

SECONDS_EACH = 10  # after which CrossHair gives up on a contract


def for_crosshair(source: str) -> tuple[str, dict[range, str]]:
    """The same file with each contract as a postcondition, and the lines of each."""
    tree = ast.parse(re.sub(r"(?m)^from ruleproof import .*$", "ints = range", source))
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name.startswith(("true_", "false_")):
            bounds = " and ".join(f"0 <= {each.arg} <= 1000000" for each in node.args.args)
            node.decorator_list = []
            node.body.insert(0, ast.Expr(ast.Constant(f"\npre: {bounds}\npost: _\n")))
            for each in node.args.args:
                each.annotation = ast.Name("int")
    text = ast.unparse(tree)
    functions = (node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef))
    return text, {range(node.lineno, node.end_lineno + 1): node.name for node in functions}


def decided(verdicts: dict[str, str]) -> tuple[int, int]:
    proved = sum(name.startswith("true_") and verdict == "proved" for name, verdict in verdicts.items())
    return proved, sum(name.startswith("false_") and verdict == "refuted" for name, verdict in verdicts.items())


def main(python: str, file: str | Path = ROOT / "benchmarks/games/idioms.py") -> bool:
    use_two_cores()
    ours = measure(*uncached("check", file, "--format", "json", "--jobs", "1"), may_fail=True)
    our_verdicts = {each["id"].partition("/")[2]: each["verdict"] for each in json.loads(ours.output)["contracts"]}
    text, names = for_crosshair(Path(file).read_text(encoding="utf-8"))
    with TemporaryDirectory() as folder:
        (copy := Path(folder) / "promises.py").write_text(text, encoding="utf-8")
        flags = "--report_all", f"--per_condition_timeout={SECONDS_EACH}"
        theirs = measure(python, "-P", "-m", "crosshair", "check", *flags, copy, may_fail=True)
    their_verdicts = {
        name: "refuted" if kind == "error" else "proved"
        for line, kind in re.findall(r"promises\.py:(\d+): (error|info: Confirmed)", theirs.output)
        for lines, name in names.items()
        if int(line) in lines
    }
    counts = decided(our_verdicts), decided(their_verdicts)
    for tool, run, (proved, refuted) in zip(("ruleproof", "CrossHair"), (ours, theirs), counts, strict=True):
        print(f"{tool}: {proved} proved and {refuted} refuted in {run.seconds:.1f} s")
    more = meets("more contracts decided", sum(counts[0]) - sum(counts[1]), least=1)
    return meets("times as fast", theirs.seconds / ours.seconds, least=1) and more


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
