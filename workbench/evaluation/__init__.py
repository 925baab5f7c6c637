"""Batches of tasks: each runs as a notebook under papermill, and the results are scored and tabulated."""

from workbench.evaluation.api import run_astabench_task, run_astabench_tasks, run_evaluation
from workbench.evaluation.batch import Progress
from workbench.evaluation.llm_judge import score_answer
from workbench.evaluation.records import OUTCOMES
from workbench.evaluation.results import Evaluation, find_evaluations
from workbench.evaluation.solvers import solve

__all__ = [
    "OUTCOMES",
    "Evaluation",
    "Progress",
    "find_evaluations",
    "run_astabench_task",
    "run_astabench_tasks",
    "run_evaluation",
    "score_answer",
    "solve",
]
