"""The docs, foxden and research routes. Importing this module registers every built-in route."""

import dataclasses
from typing import Any

from workbench.routing import codes
from workbench.routing.answer import Answer, Request
from workbench.routing.routes import route
from workbench.routing.rules import cues, followups
from workbench.text import one_line
from workbench.tools.docs import cited_answer


@route()
def docs(request: Request) -> Answer:
    """How PanDA, FOXDEN or Workbench work, or how to use them; anything that the user's own documents may
    cover.
    """
    if cues.asks_about_codes(request.question, request.named):
        return dataclasses.replace(codes.codes(request), route="docs")
    last = request.follows
    if not last and followups.lacks_a_subject(request.question):
        otherwise = "" if request.remote else ", or continue a conversation by its session id"
        return Answer("docs", [f"What is this about? Name the subject{otherwise}."])
    subject = (last.subject or one_line(last.question, 300)) if last else ""
    searches = [cues.TO_THE_DOCUMENTS.sub(" ", request.question).strip() or request.question]
    if last:
        own = followups.topics(request.question)
        searches = [f"{' '.join(own)} {subject}", *(searches if len(own) > 1 else [])]
    reply = cited_answer.reply(
        request.question,
        searches,
        model=request.model,
        subject=subject,
        earlier=request.earlier,
        known=codes.passages_about(subject),
        wait=request.wait,
    )
    # An explanation keeps the job or task in view for the question after it.
    state = {"about": last.route, **last.state, "awaiting": False} if last else {}
    subject = subject or one_line(request.question, 300)
    return Answer("docs", [reply.text], reply.sources, notices=reply.notices, subject=subject, state=state)


@route()
def foxden(request: Request) -> Answer:
    """Finding, counting, downloading or processing beamline datasets."""
    from workbench.tools.foxden.questions import act, ask

    states: list[dict[str, Any]] = []
    for past in [past for past in request.earlier if past.route == "foxden"][-3:]:
        if "plan" in past.state:
            states.append(past.state)
        elif request.follows and past.state.get("replayed"):  # messages hold no plans, so they are made again
            states.append(ask(past.question, states, model=request.model, allow_actions=False).state)
    found = ask(request.question, states, model=request.model, allow_actions=False)
    intent = found.plan.intent if found.plan and found.graphs else "query"
    notices = []
    if intent != "query" and request.allowed & {intent, "process"}:
        found = act(found, yes="publish" in request.allowed)
    elif intent != "query":
        notices = [request.how_to_allow(intent)]
    return Answer(
        "foxden",
        [found],
        table=found.table if found.tables else None,
        notices=notices,
        result=found,
        failed=found.status == "error",
        subject=f"FOXDEN: {one_line(request.question, 300)}",
        state=found.state,
    )


@route()
def research(request: Request) -> Answer:
    """Work that needs code to be written and run: a calculation, plot, data analysis or experiment."""
    if "research" not in request.allowed:
        return request.refusal("research", "have the research agent write and run code", "research")
    from workbench.agent.api import run_panda

    earlier = "\n\n".join(
        f"Asked earlier: {past.question}\nAnswered: {past.answer}" for past in request.earlier
    )
    run = run_panda(request.question, background_knowledge=earlier or None, model=request.model)
    return Answer(
        "research", [run], result=run, failed=run.result != "done", subject=one_line(request.question, 300)
    )
