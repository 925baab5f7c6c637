"""Routing by the rules alone: how many questions go to the right route, and how many would need a model.

For that, no service and no model is asked. The interval is Wilson's, at 95%. routing_questions.jsonl was in view while
the rules were written, so it guards against regressions and says little about new questions.

BENCH_ROUTING_QUESTIONS  further JSON Lines files, separated as in PATH, of {"question", "route"}.
                         `route` may be a list of acceptable routes. Each miss is printed on stderr.

Questions of {"question", "tool", "arguments"}, as in shift_questions.jsonl, are put to `ask()` on the stand-in
monitor. `tool` may be a list, and "earlier" may list questions to ask first. An answer is useful if it comes from
such a tool with those arguments; others may be anything, defaults count, and a site's name equals its queue's.
A miss is silent unless the answer failed, asks back, or has a note that says what it left out. That file too was in
view while the rules were written. shift_blind_questions.jsonl was written without sight of them, and has been in
view since its first scoring. All three are model-written and model-labelled.

BENCH_ROUTING_MODEL  a model to score those questions with as well, such as compatible:NAME.
BENCH_ROUTING_URL    the address of its server, for a compatible one.
"""

import inspect
import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scipy.stats import binomtest

from benchmarks.figure import Figure
from workbench.conversations import Conversation
from workbench.demo.monitor import StandInMonitor
from workbench.routing import Answer, ask
from workbench.routing.answer import UNUSED
from workbench.routing.rules import choose, cues, entities
from workbench.tools import registry

ADMISSIONS = (UNUSED, "This is from the", "was a guess")


def is_useful(row: dict[str, Any], answer: Answer) -> bool:
    tools = [row["tool"]] if isinstance(row["tool"], str) else row["tool"]
    if (
        answer.failed
        or not answer.call
        or answer.call.tool not in {*tools, *(f"pandawms.{t}" for t in tools)}
    ):
        return False
    function = next(tool.function for tool in registry.tools() if tool.name == answer.call.tool)
    bound = inspect.signature(function).bind(**answer.call.arguments)
    bound.apply_defaults()

    def plain(arguments: dict[str, Any]) -> set[tuple[str, str]]:
        named = (("queue" if name == "name" else name, str(value)) for name, value in arguments.items())
        return {(name, value.lower().removeprefix("sim-")) for name, value in named}

    return plain(row.get("arguments", {})) <= plain(bound.arguments)


def calls(name: str, rows: list[dict[str, Any]], model: str | None) -> Iterator[Figure]:
    useful = silent = 0
    with StandInMonitor() as monitor:
        os.environ.update(monitor.settings)
        for row in rows:
            chat = Conversation()
            *_, answer = (
                ask(question, chat, model) for question in [*row.get("earlier", []), row["question"]]
            )
            if is_useful(row, answer):
                useful += 1
                continue
            admits = any(words in notice for notice in answer.notices for words in ADMISSIONS)
            quiet = not (admits or answer.failed or answer.state.get("awaiting"))
            silent += quiet
            print(f"{'SILENT ' * quiet}{answer.call or answer.route}: {row['question']}", file=sys.stderr)
    least = 28 if model else 24
    label = f"Useful with {model or 'no model'}, {name}"
    yield Figure(label, f"{useful} of {len(rows)}", f"{least} in 30", 30 * useful >= least * len(rows))
    yield Figure("Of the rest, silently answered as another question", str(silent), "none", not silent)


def slowest_hostile() -> float:
    """The most processor time that the rules take over a question at the limit made of one repeated piece."""
    times = []
    for piece in [
        "-",
        " ",
        "a",
        "a-",
        "a ",
        "a.",
        "1",
        "1 ",
        "A1",
        "/",
        "'",
        "job ",
        "last ",
        "is the ",
        "which ",
    ]:
        started = time.process_time()
        question = f"x{piece * (19_900 // len(piece))}x"
        choose.by_rules(question)
        cues.asks_about_codes(question, entities.find("x"))
        cues.TO_THE_DOCUMENTS.sub(" ", question)
        times.append(time.process_time() - started)
    return max(times)


def measure() -> Iterator[Figure]:
    given = filter(None, os.environ.get("BENCH_ROUTING_QUESTIONS", "").split(os.pathsep))
    choose.by_rules("This loads the tools and the cues.")
    for path in [
        *(
            Path(__file__).with_name(f"{name}_questions.jsonl")
            for name in ("routing", "shift", "shift_blind")
        ),
        *map(Path, given),
    ]:
        rows = [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]
        if "tool" in rows[0]:
            yield from calls(path.name, rows, None)
            if model := os.environ.get("BENCH_ROUTING_MODEL"):
                url = os.environ.get("BENCH_ROUTING_URL")
                os.environ.update({"WORKBENCH_BASE_URL": url} if url else {})
                yield from calls(path.name, rows, model)
                os.environ.pop("WORKBENCH_BASE_URL", None)
            continue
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
    slowest = slowest_hostile()
    yield Figure(
        "Routing 19,900 repeated characters, the worst of 15 kinds",
        f"{slowest:.2f} s",
        "under 1 s",
        slowest < 1,
    )
