"""The days on which providers stop serving models, as listed by LiteLLM 1.114.2 in December 2026."""

import datetime
import re

from workbench.models.spec import ModelSpec

_DATED = r"(-\d{4}-?\d\d-?\d\d)?"
# The first that matches counts. Of a family on Together, the day is that of its last member.
_LAST_DAYS = {
    r"openai:(gpt-3\.5-turbo.*|gpt-4(-\d{4}.*|-turbo)?|gpt-4\.1-nano|gpt-4o-2024-05-13|o1|o[34]-mini)": "2026-10-23",
    r"openai:(gpt-5(-mini|-nano)?|o3)": "2026-12-11",
    r"openai:gpt-4(\.1|o)(-mini)?": "2027-01-14",
    r"openai:gpt-5\.(1|4-nano)": "2027-04-01",
    r"anthropic:claude-sonnet-4-5": "2026-11-30",
    r"anthropic:claude-opus-4-5": "2027-01-22",
    r"gemini:gemini-2\.5-(flash|pro)": "2026-12-01",
    r"gemini:gemini-3\.1-flash-lite": "2027-05-07",
    r"together:meta-llama/Llama-3\.3-70B-Instruct-Turbo": "2026-10-22",
    r"together:(meta-llama/.*|Qwen/Qwen2.*)": "2026-11-23",
    r"together:mistralai/.*": "2026-04-16",
    r"together:openai/gpt-oss-.*": "2026-12-09",
}


def last_day(spec: ModelSpec) -> datetime.date | None:
    days = (day for names, day in _LAST_DAYS.items() if re.fullmatch(names + _DATED, spec.label))
    return next(map(datetime.date.fromisoformat, days), None)


def is_retired(spec: ModelSpec) -> bool:
    return (last_day(spec) or datetime.date.max) <= datetime.date.today()


def notice(spec: ModelSpec) -> str:
    """A sentence on the model's retirement, or nothing if none is known."""
    if not (day := last_day(spec)):
        return ""
    if is_retired(spec):
        return f"{spec.label} is listed as retired by {day}. Give a newer model's name."
    return f"{spec.label} is to be retired on {day}. Name a newer model before then."
