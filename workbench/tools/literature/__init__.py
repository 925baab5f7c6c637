"""Papers from Semantic Scholar and arXiv: search, details, text, summaries, questions and ideas for tasks."""

from workbench.tools.literature.api import find_paper_ids, get_paper_details, search_papers
from workbench.tools.literature.full_text import ask_paper, get_paper_text, summarize_paper
from workbench.tools.literature.ideas import (
    ideate_task_from_paper,
    ideate_tasks_for_topic,
    ideate_tasks_from_papers,
)

__all__ = [
    "ask_paper",
    "find_paper_ids",
    "get_paper_details",
    "get_paper_text",
    "ideate_task_from_paper",
    "ideate_tasks_for_topic",
    "ideate_tasks_from_papers",
    "search_papers",
    "summarize_paper",
]
