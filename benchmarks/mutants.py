"""Measure how many mutants of the three bundled models their contracts catch, and how soon."""

import json
import sys

from processes import RULEPROOF, measure, meets, use_two_cores


def main() -> bool:
    check = measure(*RULEPROOF, "check", "reference")
    run = measure(*RULEPROOF, "mutate", "reference", "--format", "json")
    found = json.loads(run.output)
    counts = {key: len(found[key]) for key in ("catches", "survivors", "equivalent", "invalid")}
    print(f"{found['made']} mutants: {', '.join(f'{count} {key}' for key, count in counts.items())}")
    print(f"mutate takes {run.seconds / check.seconds:.1f} times as long as one check")
    for mutant in found["survivors"]:
        print(f"{mutant['file']}:{mutant['line']}", *mutant["diff"].splitlines(), sep="\n  ")
    different = found["made"] - counts["equivalent"]
    targets = [
        meets("caught, % of the scored mutants", found["score"], least=90),
        meets("caught, % of all that are not equivalent", 100 * found["caught"] / different, least=90),
        meets("mutate reference, minutes", run.seconds / 60, most=10),
    ]
    return all(targets)


if __name__ == "__main__":
    use_two_cores()
    sys.exit(not main())
