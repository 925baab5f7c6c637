"""Research tasks that papers suggest."""

from collections.abc import Sequence
from typing import Any

from workbench import models
from workbench.errors import NotFound, ServiceError, UsageError
from workbench.models.prompts import render
from workbench.text import shorten
from workbench.tools.literature.api import find_paper_ids
from workbench.tools.literature.full_text import summarize_paper
from workbench.tools.literature.paper import identify
from workbench.tools.registry import tool
from workbench.tools.research import arguments

_SUMMARY_CHARACTERS = 40_000  # for all the papers together
_PROSE = ("rationale", "expected_results", "potential_impact")


@tool(group="literature", effect="none", main=False)
def ideate_task_from_paper(corpus_id: str | int, *, model: str | None = None) -> dict[str, Any]:
    """One research task that builds on a paper, as a record like those of `ideate_tasks_from_papers`."""
    return ideate_tasks_from_papers("", [corpus_id], n_tasks=1, model=model)[0]


@tool(group="literature", effect="none", main=False)
def ideate_tasks_from_papers(
    topic: str,
    corpus_ids: Sequence[str | int],
    n_papers: int = 10,
    n_tasks: int = 3,
    prompt: str | None = None,
    *,
    model: str | None = None,
) -> list[dict[str, Any]]:
    """`n_tasks` research tasks on `topic`, from summaries of the first `n_papers` papers that can be read.

    Each has `topic`, `task`, `rationale`, `expected_results`, `potential_impact`, `plan` (a list of steps),
    `likelihood` (0 to 1, that the expected result holds), `significance` (0 to 1) and `corpus_ids` (only papers
    that were read). The two ratings are the model's guesses. The least likely outcome comes first, and of equals
    the more significant. `prompt` says what kind of task is wanted. Papers that were passed over are printed.
    """
    wanted = arguments.count("n_tasks", n_tasks, 1, 30)
    summaries = _summaries(corpus_ids, arguments.count("n_papers", n_papers, 1, 100), model)
    each = _SUMMARY_CHARACTERS // len(summaries)
    request = render(
        "literature/ideas",
        topic=topic,
        summaries={name: shorten(summary, each) for name, summary in summaries.items()},
        n=wanted,
        guidance=prompt,
    )
    tasks = models.complete_json(
        request,
        parse=lambda reply: _read_tasks(reply, topic, list(summaries), wanted),
        model=model,
        json_mode=True,
    )
    return sorted(tasks, key=lambda task: (task["likelihood"], -task["significance"]))


@tool(group="literature", effect="none", main=False)
def ideate_tasks_for_topic(
    topic: str, n_papers: int = 10, n_tasks: int = 10, *, model: str | None = None
) -> list[dict[str, Any]]:
    """Search for papers on `topic`, and draw tasks from them as `ideate_tasks_from_papers` does."""
    found = find_paper_ids(topic, arguments.count("n_papers", n_papers, 1, 100))
    if not found:
        raise NotFound(f"No paper was found for {topic!r}. Use fewer or more usual keywords.")
    return ideate_tasks_from_papers(topic, found, n_papers, n_tasks, model=model)


def _summaries(corpus_ids: Sequence[str | int], most: int, model: str | None) -> dict[str, str]:
    given = [corpus_ids] if isinstance(corpus_ids, str | int) else corpus_ids
    names = list(dict.fromkeys(identify(name).value for name in given))
    if not names:
        raise UsageError("corpus_ids is empty. Give some papers' ids, or use ideate_tasks_for_topic.")
    summaries: dict[str, str] = {}
    for name in names:
        try:
            if not (summary := summarize_paper(name, model=model)):
                raise NotFound("It has no open text and no abstract.")
            summaries[name] = summary
        except ServiceError as error:
            if name == names[-1] and not summaries:
                raise type(error)(f"None of the papers could be read. The last was {name}: {error}") from None
            print(f"Passed over paper {name}: {error}")
        if len(summaries) == most:
            break
    return summaries


def _read_tasks(reply: Any, topic: str, read: list[str], wanted: int) -> list[dict[str, Any]]:
    entries = reply.get("tasks", [reply]) if isinstance(reply, dict) else reply
    tasks: dict[str, dict[str, Any]] = {}
    for entry in entries if isinstance(entries, list) else []:
        if not isinstance(entry, dict) or not (task := str(entry.get("task") or "").strip()):
            raise ValueError('Each of "tasks" must be an object with a "task".')
        cited = {str(name) for name in _listed(entry.get("corpus_ids"))}
        tasks[task.casefold()] = {
            "topic": topic or str(entry.get("topic") or ""),
            "task": task,
            **{name: str(entry.get(name) or "") for name in _PROSE},
            "plan": [str(step) for step in _listed(entry.get("plan"))],
            "likelihood": _fraction(entry, "likelihood"),
            "significance": _fraction(entry, "significance"),
            "corpus_ids": [name for name in read if name in cited or len(read) == 1],
        }
    if len(tasks) < wanted:
        raise ValueError(f'"tasks" must hold {wanted} different tasks, not {len(tasks)}.')
    return list(tasks.values())[:wanted]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _fraction(entry: dict[str, Any], name: str) -> float:
    try:
        if 0 <= (value := float(entry[name])) <= 1:
            return value
    except (KeyError, TypeError, ValueError):
        pass
    raise ValueError(f'Each task needs "{name}", a number from 0 to 1.')
