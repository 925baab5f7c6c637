"""Tools for studying language models: ask, map over a table, score, compare, and find weak spots."""

from workbench.tools.research.categories import examples_in_category, ideate_categories
from workbench.tools.research.comparisons import (
    Comparison,
    compare_scores,
    pearson_strength,
    spearman_strength,
)
from workbench.tools.research.datasets import (
    answer_questions,
    answer_questions_multiple_choice,
    create_dataset,
    score_answers,
)
from workbench.tools.research.lists import llm_list, llm_list_json
from workbench.tools.research.maps import map_dataframe, map_dataframe_json, map_dataframe_multiple_choice
from workbench.tools.research.report import write_report
from workbench.tools.research.results import record_result
from workbench.tools.research.scoring import judge_pairs, score_by_program
from workbench.tools.research.single_calls import call_llm, call_llm_json, call_llm_multiple_choice
from workbench.tools.research.summaries import JudgeCheck, check_judge, summarize_scores

__all__ = [
    "Comparison",
    "JudgeCheck",
    "answer_questions",
    "answer_questions_multiple_choice",
    "call_llm",
    "call_llm_json",
    "call_llm_multiple_choice",
    "check_judge",
    "compare_scores",
    "create_dataset",
    "examples_in_category",
    "ideate_categories",
    "judge_pairs",
    "llm_list",
    "llm_list_json",
    "map_dataframe",
    "map_dataframe_json",
    "map_dataframe_multiple_choice",
    "pearson_strength",
    "record_result",
    "score_answers",
    "score_by_program",
    "spearman_strength",
    "summarize_scores",
    "write_report",
]
