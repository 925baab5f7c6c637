"""A question in plain English: plan, execute, and then download or process what was found."""

import dataclasses
import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from workbench import errors
from workbench.calls import delegation, recorder
from workbench.calls.secrets import mask
from workbench.errors import FormatError, ModelError, ServiceError, UsageError, WorkbenchError, check_version
from workbench.tools.foxden import configuration, loader
from workbench.tools.foxden.actions import downloads, processing, processors
from workbench.tools.foxden.actions.publishing import Yes
from workbench.tools.foxden.answers import STATE_VERSION, Answer
from workbench.tools.foxden.node import client
from workbench.tools.foxden.plan import by_model
from workbench.tools.foxden.plan.plans import Call, Plan
from workbench.tools.foxden.search.filters import both
from workbench.tools.registry import tool

Earlier = Answer | Mapping[str, Any]

REMEMBERED = 3
_LONGEST_QUESTION = 2000
_UNFILTERED = "The filters were not applied: this question is not about a list of datasets."
_NOT_ALLOWED = "Nothing was downloaded or processed: that is not allowed here."


@tool(group="foxden", effect="none", main=False)
def ask(
    question: str,
    earlier: Earlier | Sequence[Earlier] = (),
    *,
    filters: Mapping[str, Any] | None = None,
    model: str | None = None,
    allow_actions: bool = True,
    processor: processors.Given = None,
    yes: Yes = False,
    config: str | os.PathLike[str] | None = None,
) -> Answer:
    """Answer a question about datasets in plain English, and download or process them if it says so.

    Args:
        earlier: earlier answers or their `.state`, oldest first. The last three serve follow-ups.
        filters: conditions as for `datasets`, which must hold too. They take the place of those of `earlier`.
        model: a model's name, or "heuristic" for none. By default the one in `config.yaml`, else
            Workbench's default, else none.
        allow_actions: if False, nothing is saved, processed or written, whatever the question says.
        processor, yes: as for `process`.
        config: a `config.yaml` of the FabricNode agent.

    A node or model that gives no answer raises. A dataset that cannot be saved or processed shows in `.status`.
    """
    chosen = configuration.current() if config is None else configuration.load(config)
    with configuration.using(chosen):
        answer = respond(
            question,
            earlier,
            filters=filters,
            model=model,
            allow_actions=allow_actions,
            processor=processor,
            yes=yes,
        )
    if answer.error:
        raise getattr(errors, answer.error_type, WorkbenchError)(answer.error)
    return answer


def respond(
    question: str,
    earlier: Earlier | Sequence[Earlier],
    *,
    model: str | None,
    allow_actions: bool,
    processor: processors.Given,
    yes: Yes,
    filters: Mapping[str, Any] | None = None,
) -> Answer:
    """As `ask`, but a failure is a part of the answer, which keeps its plan and its trace."""
    if not isinstance(question, str) or not question.strip() or len(question) > _LONGEST_QUESTION:
        raise UsageError(
            f"Give a question of 1 to {_LONGEST_QUESTION:,} characters, such as: which datasets are there?"
        )
    question, started = question.strip(), time.monotonic()
    turns = [earlier] if isinstance(earlier, Answer | Mapping) else list(earlier)[-REMEMBERED:]
    states = [turn.state if isinstance(turn, Answer) else turn for turn in turns]
    if filters is not None:
        states = [
            {**s, "plan": s["unfiltered"]} if isinstance(s, Mapping) and "unfiltered" in s else s
            for s in states
        ]
    answer = recorder.call("foxden.ask", [question, states, model], lambda: _search(question, states, model))
    if filters and answer.tables:
        answer = narrow(answer, **filters)
    with client.watching(answer.trace["node_api_calls"]):
        answer = act(answer, processor, yes) if allow_actions else _withheld(answer)
    answer.trace["duration_ms"] = round(1000 * (time.monotonic() - started))
    return answer


@tool(group="foxden", effect="none", main=False)
def narrow(answer: Answer | None, /, **filters: Any) -> Answer:
    """An answer of `ask` with filters as for `datasets` added to its query, in place of any added before.

    No model is asked, and nothing is downloaded or processed. With None, the filters alone are the query.
    """
    given = {name: value for name, value in filters.items() if not isinstance(value, str) or value.strip()}
    own = answer and (answer.unfiltered or answer.plan)
    if not answer or not own or not own.calls:
        answer, own = Answer(str(Call("datasets", given))), Plan(calls=[Call("datasets")])
    plan, tables = recorder.call("foxden.narrow", [own, given], lambda: _run_with(own, given))
    remarks = [remark for remark in answer.remarks if remark != _UNFILTERED]
    remarks += [_UNFILTERED] * any(call.op not in ("datasets", "values") for call in plan.calls if given)
    unfiltered = own if given else None
    return Answer(answer.question, plan, tables, remarks, trace=dict(answer.trace), unfiltered=unfiltered)


def value_counts(
    answer: Answer, fields: Sequence[str], filters: Mapping[str, Any]
) -> dict[str, dict[str, int]]:
    """For each field, how many datasets each of its values would give, with the answer's other `filters` kept."""
    counts = {}
    with loader.holding():
        for field in fields if "graph" in answer.table.columns else ():
            others = {name: value for name, value in filters.items() if name != field}
            graphs = (narrow(answer, **others) if field in filters else answer).graphs
            found = Call("values", {"field": field, "graph": graphs}).run().to_numpy() if graphs else []
            counts[field] = {str(value): int(number) for value, number in found}
    return counts


@delegation.delegated
def _run_with(own: Plan, filters: dict[str, Any]) -> tuple[Plan, list[pd.DataFrame]]:
    with loader.holding():
        plan = dataclasses.replace(own, calls=[_with_filters(call, filters) for call in own.calls])
        return plan, [call.run() for call in plan.calls]


def _with_filters(call: Call, filters: dict[str, Any]) -> Call:
    if filters and call.op in ("find", "list_graphs"):  # they take no filters
        call = Call("datasets", {"graph": list(call.run()["graph"])})
    return Call(call.op, both(call.arguments, filters)) if call.op in ("datasets", "values") else call


def _turn(state: Any) -> tuple[str, Plan] | None:
    if not isinstance(state, Mapping) or not isinstance(state.get("version"), int):
        raise UsageError("earlier takes earlier answers, or the `.state` of each.")
    check_version("This conversation", state["version"], STATE_VERSION, "start a new one")
    return (str(state.get("question")), Plan.read(state["plan"])) if state.get("plan") else None


@delegation.delegated
def _search(question: str, states: list[Any], model: str | None) -> Answer:
    config, earlier = configuration.current(), [turn for state in states if (turn := _turn(state))]
    spec, source = by_model.choose(config, model), loader.source()
    environment = {"agent_mode": spec.provider, "model": spec.name} if spec else {"agent_mode": "heuristic"}
    trace: dict[str, Any] = {
        "timestamp": client.now(),
        "environment": {
            **environment,
            "data_url": source.address,
            "catalog_url": mask(config.fabric_node.catalog_url),
        },
        "max_rows": config.agent.max_rows,
        "attempts": 0 if spec else 1,
        "llm_calls": [],
        "node_api_calls": [],
    }
    asking = by_model.Planner(spec, config.agent, trace) if spec else None
    try:
        if spec and spec.provider == "ollama" and not earlier:
            by_model.check_ollama(spec)
        with client.watching(trace["node_api_calls"]), loader.holding():
            if asking:
                answer = asking.answer(question, loader.catalogue(), earlier)
            else:
                answer = _without_model(question, [plan for _, plan in earlier])
    except (ServiceError, ModelError) as error:
        answer = Answer(
            question, asking.plan if asking else None, error=str(error), error_type=type(error).__name__
        )
    return dataclasses.replace(answer, trace=trace)


def _without_model(question: str, earlier: list[Plan]) -> Answer:
    from workbench.tools.foxden.plan import by_rules  # its patterns take a while to compile

    catalogue = loader.catalogue()
    reading = by_rules.read(question, catalogue, earlier)
    try:
        tables = [call.run() for call in reading.plan.calls]
    except UsageError as error:
        return Answer(question, Plan(reading.plan.intent, clarification=str(error)), remarks=reading.notes)
    empty = tables and all(table.empty for table in tables)
    looser = by_rules.loosen(question, reading, catalogue, earlier) if empty else None
    suggestion = Answer(question, looser, [call.run() for call in looser.calls]) if looser else None
    return Answer(question, reading.plan, tables, reading.notes, suggestion)


def _withheld(answer: Answer) -> Answer:
    if answer.plan and answer.plan.intent != "query" and answer.graphs:
        return dataclasses.replace(answer, remarks=[*answer.remarks, _NOT_ALLOWED])
    return act(answer)  # there is nothing to act on, and it says so


def act(answer: Answer, processor: processors.Given = None, yes: Yes = False) -> Answer:
    """Download or process what `answer` found, if its plan says so, even if that was withheld before."""
    if not answer.plan or answer.plan.intent == "query" or not answer.tables:
        return answer
    remarks = [remark for remark in answer.remarks if remark != _NOT_ALLOWED]
    if not answer.graphs:
        nothing = "Nothing was downloaded or processed: nothing matched."
        return dataclasses.replace(answer, remarks=[*remarks, nothing])
    intent, graphs = answer.plan.intent, answer.graphs
    answer = dataclasses.replace(answer, remarks=remarks)
    try:
        answer = dataclasses.replace(answer, download=downloads.download(graphs))
        if intent == "process":
            answer = dataclasses.replace(answer, processing=processing.process(graphs, processor, yes=yes))
    except (ServiceError, FormatError, OSError) as error:
        return dataclasses.replace(answer, action_error=str(error))
    return answer
