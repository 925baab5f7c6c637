"""The JSON schema of the model's reply, and a lenient parser for it."""

import re
import textwrap
from typing import Any, get_args

from workbench.models import extract_json
from workbench.runs.events import FINAL, Decision, Move

DECISIONS: tuple[Decision, ...] = get_args(Decision)
MAX_PLAN_STEPS = 50

SCHEMA = {
    "type": "object",
    "properties": {
        "explanation": {"type": "string"},
        "decision": {"type": "string", "enum": list(DECISIONS)},
        "plan": {"type": ["array", "null"], "items": {"type": "string"}},
        "step": {"type": ["integer", "null"]},
        "withdraw": {"type": ["array", "null"], "items": {"type": "integer"}},
        "code": {"type": ["string", "null"]},
        "answer": {"type": ["string", "null"]},
    },
    "required": ["explanation", "decision", "plan", "step", "withdraw", "code", "answer"],
    "additionalProperties": False,
}


def read(reply: str) -> Move:
    """The move that the model proposes, with step 0 if it names none. Raises ValueError with words for the model."""
    value = extract_json(reply)
    if not isinstance(value, dict):
        raise ValueError("it is not one JSON object")
    fields = {str(name).lower(): item for name, item in value.items()}
    decision: Any = re.sub(r"[\s-]+", "_", str(fields.get("decision")).strip().lower())
    if decision not in DECISIONS:
        raise ValueError(f'"decision" must be one of {", ".join(DECISIONS)}')
    thought, answer = _words(fields.get("explanation") or fields.get("thought")), _words(fields.get("answer"))
    if decision in FINAL:
        if not answer:
            raise ValueError(f'{decision} needs an "answer"')
        return Move(thought=thought, decision=decision, answer=answer)
    plan = steps(fields.get("plan")) if decision in ("plan", "replan") else ()
    if decision in ("plan", "replan") and not 0 < len(plan) <= MAX_PLAN_STEPS:
        raise ValueError(f'{decision} needs a "plan": a list of 1 to {MAX_PLAN_STEPS} steps')
    step = re.fullmatch(r"\d{1,4}", str(fields.get("step")).strip())
    code = _code(fields.get("code"))
    return Move(
        thought=thought,
        decision=decision,
        plan=plan,
        step=int(step[0]) if step else 0,
        withdraw=_cell_numbers(fields.get("withdraw")),
        code=code or None,
    )


def _cell_numbers(value: Any) -> tuple[int, ...] | None:
    if value is None:
        return None
    items = [str(item) for item in (value if isinstance(value, list) else [value])]
    if not all(re.fullmatch(r"[0-9]{1,6}", item) for item in items):
        raise ValueError('"withdraw" must be null or a list of cell numbers')
    return tuple(map(int, items))


def steps(plan: Any) -> tuple[str, ...]:
    """A plan, given as a list or as lines of text, without its numbering."""
    items = plan.splitlines() if isinstance(plan, str) else plan if isinstance(plan, list | tuple) else []
    bare = (re.sub(r"^(?i:step )?\d+[.):]\s+|^[-*]\s+", "", _words(item)) for item in items)
    return tuple(" ".join(step.split()) for step in bare if step)


def _words(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _code(value: Any) -> str:
    text = "\n".join(map(str, value)) if isinstance(value, list) else value if isinstance(value, str) else ""
    fence = re.fullmatch(r"\s*```\w*\n(.*?)\n?```\s*", text, re.DOTALL)
    return tidy(fence[1] if fence else text)


def tidy(code: str) -> str:
    """`code` as it is run and stored: flush left, with its first statement on line 1."""
    text = code.replace("\r\n", "\n")
    return (textwrap.dedent(text) if text.lstrip("\n")[:1].isspace() else text).strip()
