"""Picks the route: by the rules and the conversation, and by a model where those leave doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from workbench import models
from workbench.conversations import Exchange
from workbench.errors import ModelError
from workbench.models.prompts import render
from workbench.routing import routes
from workbench.routing.rules import cues, entities, followups
from workbench.routing.rules.cues import Choice
from workbench.routing.rules.entities import Entities
from workbench.text import fenced, one_line, shorten


@dataclass(frozen=True)
class ParsedQuestion:
    choice: Choice
    named: Entities
    follows: Exchange | None = None


def by_rules(question: str, earlier: Sequence[Exchange] = ()) -> ParsedQuestion:
    question = shorten(question, 4000)
    named = entities.find(question)
    if cues.TO_THE_DOCUMENTS.match(question):
        return ParsedQuestion(Choice("docs", "it asks for the documents"), named)
    if name := routes.matching(question):
        return ParsedQuestion(Choice(name, "it matches that tool's pattern"), named)
    last = earlier[-1] if earlier else None
    if last and (given := followups.supplied(question, named, last)):
        return ParsedQuestion(*given)
    if choice := cues.by_id(question, named):
        return ParsedQuestion(choice, named)
    choice = cues.weigh(question, named)
    if last and followups.refers_back(question):
        return ParsedQuestion(followups.continued(question, named, earlier, choice), named, last)
    return ParsedQuestion(choice, named)


def by_model(question: str, earlier: Sequence[Exchange], guess: Choice, model: str | None) -> Choice:
    """Release 0.1.0's request, for the replay of its runs. `model_choice` has taken its place."""
    table = routes.table()
    names = list(table)

    def parse(reply: Any) -> str:
        name = str(reply.get("route") if isinstance(reply, dict) else reply).strip()
        if not (found := [known for known in names if known.lower() == name.lower()]):
            raise ValueError(f"route must be one of: {', '.join(names)}")
        return found[0]

    before = [(one_line(past.question, 200), past.route) for past in earlier[-2:]]
    prompt = render("routing/choose", question=fenced(shorten(question, 2000)), earlier=before, routes=table)
    schema = {
        "type": "object",
        "properties": {"route": {"type": "string", "enum": names}},
        "required": ["route"],
        "additionalProperties": False,
    }
    try:
        name = models.complete_json(
            prompt, parse=parse, model=model, schema=schema, soft_temperature=0, attempts=2
        )
    except ModelError:
        return Choice(guess.route, f"{guess.reason}; the model did not choose", settled=False)
    return Choice(name, "the model chose it")
