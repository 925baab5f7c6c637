"""Simulated models, for trying a study with no key. They know one kind of question, and err by seeded chance."""

import json
import random
import re
from collections import Counter

from workbench.demo.services import Request, Response, StandIn
from workbench.models import ModelSpec, Price

_QUESTION = re.compile(r"(?<!\d)(\d+) \w+ of (\d+)")
_ACCURACY = {"careful": 0.85, "hasty": 0.65}


class SimulatedModels(StandIn):
    """The subjects `careful` and `hasty`, a `judge` that is sometimes lenient, and a `writer` of reports.

    The subjects multiply the numbers in a question such as "How many are in 12 boxes of 34 vials?".
    """

    def __init__(self) -> None:
        super().__init__()
        self._asked: Counter[str] = Counter()

    def __getitem__(self, name: str) -> ModelSpec:
        return ModelSpec("compatible", f"simulated-{name}", url=self.url, price=Price(0, 0))

    def respond(self, request: Request) -> Response:
        body = json.loads(request.body)
        name, prompt = body["model"].removeprefix("simulated-"), body["messages"][-1]["content"]
        self._asked[name + prompt] += 1
        chance = random.Random(f"{name} {prompt} {self._asked[name + prompt]}")
        finish = "stop"
        if name == "writer":
            text = _report(prompt)
        elif not (asked := _QUESTION.search(prompt)):
            text = "I am a simulation, and can only multiply."
        elif name == "judge":
            passes = f"{{{int(asked[1]) * int(asked[2])}}}" in prompt or chance.random() < 0.2
            text = json.dumps({"justification": "A simulated verdict.", "score": 10 * passes})
        elif name == "hasty" and chance.random() < 0.1:
            text, finish = "Let me check that again. " * 20, "length"
        else:
            slip = 0 if chance.random() < _ACCURACY.get(name, 0) else chance.choice([-10, 10, 100])
            text = rf"${asked[1]} \times {asked[2]} = \boxed{{{int(asked[1]) * int(asked[2]) + slip}}}$"
        return Response.json({"choices": [{"finish_reason": finish, "message": {"content": text}}]})


def _report(record: str) -> str:
    findings = re.findall(r"^(?:.*: mean |Difference |Agreement |False ).*", record, re.MULTILINE)
    return "\n\n".join(
        [
            "# A study of simulated models",
            "## Abstract\nThe models and this text are simulated, so this says nothing about any real model.",
            "## Results\n"
            + "\n".join(f"- {line.replace(';', ',')} [cell 1]" for line in dict.fromkeys(findings)),
        ]
    )
