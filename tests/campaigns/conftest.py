import json
import re

import pytest

from tests.support.scripted import text_of, turn


class Researcher:
    """Plays every part in a campaign. A task `do:NAME` takes one cell: `code[NAME]`, or one that prints its name."""

    def __init__(self):
        self.code = {}
        self.summaries = {}
        self.weaknesses = [
            {"weakness": "Minor.", "rating": 2},
            {"weakness": "Drops <b>carries</b>.", "rating": 9},
        ]
        self.causes = {"tokens": 9, "length": 6}
        self.grades = {"tokens": -10, "length": 8}
        self.next_task = "do:later"
        self.trouble = {}  # the reply to each step, by name, instead of the usual one
        self.steps = []

    def __call__(self, request):
        step, reply = self._reply(request)
        self.steps.append(step)
        return self.trouble.get(step) or (reply if isinstance(reply, str) else json.dumps(reply))

    def _reply(self, request):
        prompt = text_of(request)
        cause = re.search(r"Possible cause: (\w+)", prompt)
        if '{"weaknesses"' in prompt:
            return "weaknesses", {"weaknesses": self.weaknesses}
        if '{"causes"' in prompt:
            return "causes", {"causes": [{"cause": c, "rating": rating} for c, rating in self.causes.items()]}
        if '{"tests"' in prompt:
            return f"tests {cause[1]}", {
                "tests": [{"task": f"do:{cause[1]}", "if_true": "Up.", "if_false": "Flat."}]
            }
        if '"grade":' in prompt:
            return f"grade {cause[1]}", {"grade": self.grades[cause[1]], "reason": "As seen."}
        if '{"approach"' in prompt:
            return "entry", {"approach": "By code.", "ideas": ["One.", "Two."], "next_task": self.next_task}
        if '{"task": "<the experiment>"}' in prompt:
            return "choose", {"task": "do:chosen"}
        if '"likelihood"' in prompt:
            ideas = [{"task": f"do:idea{n}", "likelihood": n / 10, "significance": 1} for n in range(3)]
            return "ideas", {"tasks": ideas}
        if "<paper>" in prompt:
            return "summary", "A summary."
        name = re.findall(r"do:(\w+)", prompt)[-1]
        if '"decision"' not in prompt:
            return f"report {name}", f"# Report on {name}\n\nIt ran."
        if f"# cell of {name}" in prompt:
            return f"end {name}", turn("done", answer=self.summaries.get(name, f"Finished {name}."))
        return f"begin {name}", turn("act", f"# cell of {name}\n" + self.code.get(name, f"print({name!r})"))


@pytest.fixture
def researcher(model):
    model.respond = Researcher()
    return model.respond
