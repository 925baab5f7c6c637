import itertools
import json
import re

import pytest

from tests.support.papers import Library
from tests.support.scripted import text_of
from workbench import tools
from workbench.files import bundled
from workbench.kernel.results import checked
from workbench.tools import registry

# What each worked example must print, given the answers of `pupil`.
EXPECTED = {
    "compare_conditions": "Significant: score_polite scores lower.",
    "compare_models": "score_first: mean 1.000",
    "correlate": "rho = 1.000 (very strong)",
    "find_weaknesses": "Odd - Says odd.",
    "review_literature": "[3] Echo",
}


def pupil():
    """A model that multiplies, echoes other questions, and is graded 0 on what is odd or polite."""
    numbers = itertools.count()

    def reply(request):
        prompt = text_of(request)
        if '"items"' in prompt:
            items = [
                f"{n} {'odd' if n % 2 else 'even'}" + "?" * (n % 7) for n in itertools.islice(numbers, 25)
            ]
            return json.dumps(
                {"items": [{"question": q, "gold": "g"} for q in items] if "gold" in prompt else items}
            )
        if '"justification"' in prompt:
            return json.dumps({"score": 0 if "odd" in prompt or "Please" in prompt else 10})
        if "<item>" in prompt:
            return json.dumps({"1": 10 * ("odd" in prompt.partition("<item>")[2])})
        if '"categories"' in prompt:
            return json.dumps({"categories": [{"title": "Odd", "description": "Says odd."}]})
        if product := re.search(r"(\d+) \* (\d+)", prompt):
            return f"It is {int(product[1]) * int(product[2]):,}."
        return f"Echo {prompt}"

    return reply


@pytest.mark.parametrize(
    "path", sorted((bundled("prompts") / "workflows").glob("*.md")), ids=lambda path: path.stem
)
def test_a_worked_example_runs_as_written(path, model, monkeypatch, capsys):
    text = path.read_text()
    assert text.startswith("# ") and len(text) < 3000
    model.respond = pupil()
    namespace = {name: getattr(tools, name) for name in ["literature", *tools.research.__all__]}
    recorded = []
    namespace["record_result"] = lambda name, value, error=None, interval=None, unit=None, p=None: (
        recorded.append(checked(name, value, error, interval, unit, p))
    )
    with Library() as library:
        for name, value in library.settings.items():
            monkeypatch.setenv(name, value)
        for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
            exec(block, namespace)
    printed = capsys.readouterr().out
    assert EXPECTED[path.stem] in printed
    assert "failed" not in printed
    assert recorded or path.stem == "review_literature"


@pytest.mark.parametrize(("package", "room"), [("research", 2000), ("literature", 400)])
def test_the_main_tools_fit_their_share_of_the_prompt(package, room):
    own = [
        t
        for t in registry.tools()
        if t.main and t.function.__module__.startswith(f"workbench.tools.{package}.")
    ]
    assert 0 < sum(len(f"- {tool.usage}: {tool.summary}\n") for tool in own) <= room
