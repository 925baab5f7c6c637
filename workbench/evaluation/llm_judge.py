"""The LLM judge: six scores for a report, and the items of a rubric."""

import functools
import statistics
from collections.abc import Sequence
from typing import Any

from workbench import models
from workbench.errors import UsageError
from workbench.evaluation.records import Ruling
from workbench.evaluation.tasks import Criterion
from workbench.models import prompts
from workbench.text import fenced, one_line, shorten

SCORES = ("clarity", "surprisingness", "soundness", "interestingness", "novelty", "overall_quality")


def score_answer(
    task: str, report_text: str | None, model: str | None = None
) -> tuple[float, dict[str, float]]:
    """A judge's six scores for a report, each from 0 to 1, and before them their mean.

    No report scores zeros, without a call. If the judge fails, a `ModelError` is raised.
    """
    if not isinstance(task, str) or not isinstance(report_text, str | None):
        raise UsageError("score_answer takes the task and the report as text.")
    if not (report_text and report_text.strip()):
        return 0.0, dict.fromkeys(SCORES, 0.0)
    room = _prompt_limit(model)
    prompt = prompts.render(
        "evaluation/scores", task=_quoted(task, room // 4), report=_quoted(report_text, room)
    )
    schema = _schema({"reasons": "string", **dict.fromkeys(SCORES, "integer")})
    scores = models.complete_json(prompt, parse=_scores, model=model, schema=schema, soft_temperature=0)
    return statistics.fmean(scores.values()), scores


def judge_rubric(task: str, rubric: Sequence[Criterion], results: dict[str, Any], model: str) -> list[Ruling]:
    """Whether the report, code and artifacts in AstaBench's `results` meet each item. One call for each."""
    room = _prompt_limit(model)
    artifacts = results["artifacts"]
    render = functools.partial(
        prompts.render,
        "evaluation/rubric",
        task=_quoted(task, room // 4),
        report=_quoted(results["report"], room // 3),
        code=_quoted("\n".join(file["code"] for file in results["code"]), room // 2),
        artifacts={a["filename"]: _quoted(a["artifact"], room // 4 // len(artifacts)) for a in artifacts},
    )
    schema = _schema({"reason": "string", "met": "boolean"})
    rulings = []
    for item in rubric:
        met, reason = models.complete_json(
            render(item=item), parse=_ruling, model=model, schema=schema, soft_temperature=0
        )
        rulings.append(Ruling(name=item.name, required=item.required, met=met, reason=reason))
    return rulings


def _prompt_limit(model: str | None) -> int:
    """Characters that surely fit the judge's window."""
    return min(models.resolve(model).context_tokens, 100_000)


def _quoted(text: str, limit: int) -> str:
    return fenced(shorten(text, limit))


def _schema(types: dict[str, str]) -> dict[str, Any]:
    properties = {name: {"type": kind} for name, kind in types.items()}
    return {
        "type": "object",
        "properties": properties,
        "required": list(types),
        "additionalProperties": False,
    }


def _fields(reply: Any) -> dict[str, Any]:
    if not isinstance(reply, dict):
        raise ValueError("Reply with one JSON object.")
    return {name.strip().lower().replace(" ", "_"): value for name, value in reply.items()}


def _scores(reply: Any) -> dict[str, float]:
    fields, scores = _fields(reply), {}
    for name in SCORES:
        try:
            scores[name] = float(str(fields.get(name))) / 10
        except ValueError:
            scores[name] = -1
        if not 0 <= scores[name] <= 1:
            raise ValueError(f'"{name}" must be a number from 0 to 10.')
    return scores


def _ruling(reply: Any) -> tuple[bool, str]:
    fields = _fields(reply)
    if (met := str(fields.get("met")).lower()) not in ("true", "false", "yes", "no"):
        raise ValueError('"met" must be true or false.')
    return met in ("true", "yes"), one_line(str(fields.get("reason", "")), 500)
