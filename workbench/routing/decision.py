"""Decides who answers: the route that the caller named, the rules, or a model where they leave doubt."""

import dataclasses

from workbench import models
from workbench.errors import ConfigurationError, ServiceError
from workbench.routing import model_choice, routes
from workbench.routing.answer import Request
from workbench.routing.rules import choose, cues, queue_names, shift
from workbench.routing.rules.cues import Choice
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
    if plan and (plan.route != choice.route or plan.route not in ("job", "task")):
        choice = Choice(
            plan.route, choice.reason if plan.route == choice.route else "it asks how PanDA's jobs are doing"
        )
    # What is left of a question about one job, task or queue goes to the model with that record.
    in_doubt = not choice.settled or (plan and plan.unused and (plan.call or plan.route == "errors"))
    if not (in_doubt and models.available(request.model)):
        return choice, plan
    picked = model_choice.choose(request, offered)
    if picked is None:
        return dataclasses.replace(choice, reason=f"{choice.reason}; the model did not choose"), plan
    if isinstance(picked, str):
        return Choice(picked, "the model chose it"), plan if plan and plan.route == picked else None
    call, unused = picked
    chosen = shift.Plan(
        call.route, request.named, call, plan.focus if plan else "", (unused,) if unused else ()
    )
    return Choice(call.route, "the model chose the call"), chosen


def _places() -> dict[str, str]:
    try:
        table = pandawms.queues().table
    except (ServiceError, ConfigurationError):
        return {}  # the word is then reported as not used
    return queue_names.index(zip(table["queue"], table["site"].fillna("").astype(str), strict=True))
