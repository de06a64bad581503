"""Measure how many mutants of the three bundled models are caught, with and without the worked examples.

Arguments are passed on to `ruleproof mutate`, as in `--sample 200`.
"""

import json
import sys

from processes import measure, meets, uncached, use_two_cores

# Each survivor costs a whole check, and the promises alone leave many.
PROMISES_SAMPLE = ("-k", "not _examples/", "--sample", "50", "--seed", "7")


def score(title: str, *arguments: str) -> tuple[float, float, float]:
    """Print one run. Returns the percentage caught of the scored and of the non-equivalent mutants, and the seconds."""
    run = measure(*uncached("mutate", "reference", "--format", "json", *arguments))
    found = json.loads(run.output)
    counts = {key: len(found[key]) for key in ("catches", "survivors", "equivalent", "invalid")}
    tried = sum(counts.values())
    print(f"{title}: {tried} of {found['made']} mutants, {', '.join(f'{n} {key}' for key, n in counts.items())}")
    for mutant in found["survivors"]:
        print(f"{mutant['file']}:{mutant['line']}", *mutant["diff"].splitlines(), sep="\n  ")
    return found["score"], 100 * found["caught"] / (tried - counts["equivalent"]), run.seconds


def main(arguments: list[str]) -> bool:
    check = measure(*uncached("check", "reference"))
    promises_alone, _, _ = score("Promises alone", *PROMISES_SAMPLE, *arguments)
    of_scored, of_different, seconds = score("With the worked examples", *arguments)
    print(f"mutate takes {seconds / check.seconds:.1f} times as long as one check")
    print(f"{'promises alone: caught, % of the scored sample':<58}{promises_alone:10.3g}")
    targets = [
        meets("with examples: caught, % of the scored mutants", of_scored, least=90),
        meets("with examples: caught, % of all that are not equivalent", of_different, least=90),
        meets("mutate reference, minutes", seconds / 60, most=10),
    ]
    return all(targets)


if __name__ == "__main__":
    use_two_cores()
    sys.exit(not main(sys.argv[1:]))
