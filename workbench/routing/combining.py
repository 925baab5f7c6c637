"""Joins the answers of several calls into one, led by what their results have in common."""

import dataclasses
from typing import Any

from workbench.display.blocks import Paragraph
from workbench.routing.answer import Answer
from workbench.routing.tool_answers import Blocks, in_a_sentence
from workbench.tools import pandawms


def joined(answers: list[Answer]) -> Answer:
    """A follow-up refers to the last that names a job, task or queue. If one call failed, so has the whole."""
    if len(answers) == 1:
        return answers[0]
    results = [answer.result for answer in answers]
    parts: list[Any] = [Blocks(Paragraph(said)) for said in _compared(results)]
    for answer in answers:  # each one's direct answer comes before any whole report
        said, lead = in_a_sentence(answer.result), answer.parts if answer.failed else answer.parts[:-1]
        is_said = not said or any(said in str(part) for part in lead)
        parts += lead if is_said else [Blocks(Paragraph(said)), *lead]
    return dataclasses.replace(
        answers[0],
        parts=parts + [answer.parts[-1] for answer in answers if not answer.failed],
        notices=list(dict.fromkeys(notice for answer in answers for notice in answer.notices)),
        sources=[source for answer in answers for source in answer.sources],
        failed=any(answer.failed for answer in answers),
        state={name: value for answer in answers for name, value in answer.state.items()},
        more=tuple(answers[1:]),
    )


def _compared(results: list[Any]) -> list[str]:
    errors = [_leading_error(result) for result in results]
    if not all(errors) or len(set(map(type, results))) > 1:
        return []
    if len(set(errors)) == 1:
        return [f"They have the same leading error, {errors[0]}."]
    return [f"Their leading errors are not all the same: {', '.join(errors)}."]


def _leading_error(result: Any) -> str:
    if isinstance(result, pandawms.Diagnosis) and result.code:
        return f"{result.source}:{result.code}"
    if isinstance(result, pandawms.Triage) and len(result.clusters):
        return "{source}:{code}".format(**result.clusters.iloc[0])
    return ""
