"""Routing by the rules alone: how many questions go to the right route, and how many would need a model.

No service and no model is asked. The interval is Wilson's, at 95%. routing_questions.jsonl was in view while
the rules were written, so it guards against regressions and says little about new questions.

BENCH_ROUTING_QUESTIONS  further JSON Lines files, separated as in PATH, of {"question", "route"}.
                         `route` may be a list of acceptable routes. Each miss is printed on stderr.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from scipy.stats import binomtest

from benchmarks.figure import Figure
from workbench.routing.rules import choose


def measure() -> Iterator[Figure]:
    given = filter(None, os.environ.get("BENCH_ROUTING_QUESTIONS", "").split(os.pathsep))
    choose.by_rules("This loads the tools and the cues.")
    for path in [*sorted(Path(__file__).parent.glob("routing_questions*.jsonl")), *map(Path, given)]:
        rows = [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]
        started = time.process_time()
        choices = [choose.by_rules(row["question"]).choice for row in rows]
        each = (time.process_time() - started) / len(rows)
        right = 0
        for row, choice in zip(rows, choices, strict=True):
            if choice.route in ([row["route"]] if isinstance(row["route"], str) else row["route"]):
                right += 1
            else:
                print(f"{row['route']}, not {choice.route}: {row['question']}", file=sys.stderr)
        low, high = binomtest(right, len(rows)).proportion_ci(method="wilson")
        measured = f"{right} of {len(rows)} ({low:.0%} to {high:.0%})"
        yield Figure(f"Routed rightly, {path.name}", measured, "at least 90%", right >= 0.9 * len(rows))
        yield Figure(
            "Of those questions, settled with no need of a model", str(sum(c.settled for c in choices))
        )
        yield Figure("Time to route one", f"{each * 1000:.1f} ms")
