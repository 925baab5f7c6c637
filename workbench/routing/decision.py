"""Decides who answers: the route that the caller named, the rules, or a model where they leave doubt."""

import dataclasses

from workbench import models
from workbench.errors import ConfigurationError, ServiceError
from workbench.routing import model_choice, routes
from workbench.routing.answer import Request
from workbench.routing.rules import choose, cues, queue_names, shift, spelling
from workbench.routing.rules.cues import Choice
from workbench.routing.tool_call import ToolCall
from workbench.tools import pandawms


def decide(
    request: Request, by_rules: Choice, route: str | None, offered: model_choice.Offered | None
) -> tuple[Choice, shift.Plan | None]:
    """The route and, if one was picked, the tool. A model is asked only where the rules leave doubt."""
    choice = Choice(route, cues.CHOSEN) if route else by_rules
    if request.as_released:
        if not choice.settled and models.available(request.model):
            choice = choose.by_model(request.question, request.earlier, choice, request.model)
        return choice, None
    claimed = cues.TO_THE_DOCUMENTS.match(request.question) or routes.matching(request.question[:4000])
    plan = None if claimed or route not in (None, *shift.ROUTES) else shift.plan(request, choice, _places)
    if route:
        return choice, plan if plan and plan.route == route else None
    if plan and (plan.route != choice.route or plan.route not in ("job", "task") or not plan.unused):
        choice = Choice(
            plan.route, choice.reason if plan.route == choice.route else "it asks how PanDA's jobs are doing"
        )
    if claimed or not (models.available(request.model) and _in_doubt(request, choice, plan)):
        return choice, plan
    picked = model_choice.choose(request, offered)
    if picked is None:
        return dataclasses.replace(choice, reason=f"{choice.reason}; the model did not choose"), plan
    if isinstance(picked, str):
        return Choice(picked, "the model chose it"), plan if plan and plan.route == picked else None
    calls, unused = picked
    respelt: dict[str, str] = {}
    call, *more = (_with_a_known_place(each, respelt) for each in calls)
    chosen = dataclasses.replace(
        plan or shift.Plan(call.route, request.named),
        route=call.route,
        named=request.named,
        call=call,
        more=tuple(more),
        unused=(unused,) if unused else (),
        respelt=respelt,
        selection=shift.selection_in(request, _places),
        by_model=True,
    )
    return Choice(call.route, "the model chose the call"), chosen


def _in_doubt(request: Request, choice: Choice, plan: shift.Plan | None) -> bool:
    if not choice.settled:
        return True
    if plan:  # what is left of a question about one job, task or queue goes to the model with that record
        left = dataclasses.replace(request, question=" ".join(plan.unused))
        return bool(plan.unused and (plan.call or plan.route == "errors" or shift.speaks_of_trouble(left)))
    # The documents give something for any question, so landing there is no sign of being understood.
    return choice.route == "docs" and not request.follows and shift.speaks_of_trouble(request)


def _with_a_known_place(call: ToolCall, respelt: dict[str, str]) -> ToolCall:
    """A model does not know the queues, so the name that it passes on is read as the rules would read it."""
    key = "name" if call.tool == "pandawms.queue" else "queue"
    typed = str(call.arguments.get(key) or "") if call.tool.startswith("pandawms.") else ""
    if not typed or typed.isupper() or not (meant := spelling.meant(typed.lower(), places := _places())):
        return call
    respelt[typed] = places[meant]
    return ToolCall(call.tool, call.arguments | {key: places[meant]})


def _places() -> dict[str, str]:
    try:
        table = pandawms.queues().table
    except (ServiceError, ConfigurationError):
        return {}  # the word is then reported as not used
    return queue_names.index(zip(table["queue"], table["site"].fillna("").astype(str), strict=True))
