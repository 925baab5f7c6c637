"""Scoring an attempt that is over, from its files. It is the coordinator's job, so gold answers stay there."""

import hashlib
import json
import threading

from workbench.calls import recorder
from workbench.errors import ConfigurationError, ModelError
from workbench.evaluation import attempts, exports, grading, llm_judge, records
from workbench.evaluation.records import Attempt, Judgement, Result
from workbench.evaluation.tasks import Task
from workbench.runs.folders import REPORT_TEXT


def grade(task: Task, attempt: Attempt, result: Result) -> None:
    """Check the answer against the gold one as it now stands. That is free, so it is done every time."""
    score = attempt.score()
    answer = result.unrounded or result.summary
    verdict = grading.check(task.gold, task.text, result.result, answer) if task.gold else ("", None)
    if not result.broken and verdict != (score.answer, score.correct):
        score.answer, score.correct = verdict
        score.write(attempt.score_file)


def is_judged(task: Task, attempt: Attempt, judge: str) -> bool:
    last = attempt.score().judgements[-1:]
    return any((made.judge, made.asked, made.error) == (judge, _asked(task), "") for made in last)


def judge(task: Task, attempt: Attempt, result: Result, model: str, stop: threading.Event) -> None:
    """Add a judgement. If the judge fails, it holds the error in place of scores."""
    made = Judgement(judge=model, asked=_asked(task))
    meter = recorder.Recorder(stop=stop)
    try:
        with recorder.using(meter):
            made.scores = llm_judge.score_answer(task.text, _report(attempt, result), model)[1]
            if task.rubric:
                results = json.loads((attempt.folder / exports.RESULTS).read_bytes())["results"]
                made.rulings = llm_judge.judge_rubric(task.text, task.rubric, results, model)
    except (ModelError, ConfigurationError, OSError, KeyboardInterrupt) as error:
        made.error = str(error) or "The judge was stopped."
        if type(error).__name__ in records.FATAL:
            attempts.halt(attempt.root, f"The judge cannot work. {error}")
    made.spends = meter.usage.models
    score = attempt.score()
    score.judgements.append(made)
    score.write(attempt.score_file)


def _asked(task: Task) -> str:
    return hashlib.sha256(repr([tuple(vars(item).values()) for item in task.rubric]).encode()).hexdigest()[
        :12
    ]


def _report(attempt: Attempt, result: Result) -> str:
    path = attempt.folder / result.run / REPORT_TEXT
    if path.is_file():
        return path.read_text("utf-8", "replace")
    return result.summary if result.result == "done" else ""
