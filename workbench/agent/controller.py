"""The agent's rules, as pure functions. They, not the model, own the step counter and the limits.

`judge` turns a reply into an event, `advance` folds an event into the state, and `next_action` says what to do.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from workbench.agent import replies
from workbench.runs import events
from workbench.runs.events import FINAL, Decision, Ended, Event, Fault, Limits, Move, Turn

MAX_DEBUGGING = 3  # attempts in a row at mending a failed cell
MAX_REPLANS = 3
MAX_JUMPS = 2
MAX_OBJECTIONS = 3  # replies in a row that are sent back

_CAPS: dict[Fault, str] = {
    "debugging": f"the cap of {MAX_DEBUGGING} debugging attempts in a row",
    "replans": f"the cap of {MAX_REPLANS} replans",
    "jumps": f"the cap of {MAX_JUMPS} jumps back to an earlier step",
    "malformed": f"the cap of {MAX_OBJECTIONS} malformed replies in a row",
}


@dataclass(frozen=True)
class State:
    limits: Limits = Limits()  # noqa: RUF009 (it is frozen)
    allow_shortcuts: bool = False
    plan: tuple[str, ...] = ()
    step: int = 1
    begun: bool = False  # whether a move has been made in this task
    informed: bool = False  # whether an earlier task's conversation may already hold the answer
    pending: Move | None = None  # made, and not yet carried out
    earlier: tuple[tuple[str, ...], int, bool] = ((), 1, False)  # plan, step and begun, before that move
    plan_reviewed: bool = False
    cells: int = 0  # run or refused
    successes: int = 0
    unresolved: str = ""  # the last cell's error
    failures: int = 0  # in a row
    replans: int = 0
    jumps: int = 0
    objections: tuple[Fault, ...] = ()  # since the last move
    challenged: bool = False  # whether the model has had its one chance to answer a challenge


@dataclass(frozen=True)
class AskModel:
    pass


@dataclass(frozen=True)
class ReviewPlan:
    plan: tuple[str, ...]


@dataclass(frozen=True)
class RunCell:
    code: str


class _RejectedReply(Exception):
    def __init__(self, fault: Fault, text: str) -> None:
        self.fault, self.text = fault, text


def next_action(state: State) -> AskModel | ReviewPlan | RunCell | Ended:
    move = state.pending
    if move is None:
        return _capped(state.objections[-1]) if len(state.objections) >= MAX_OBJECTIONS else AskModel()
    if move.code is None:
        return _ending(state, move)
    if state.cells >= state.limits.max_cells:
        return _abort("abort_iterations", f"its cap of {state.limits.max_cells} cells (max_cells)")
    if move.decision in ("plan", "replan") and not state.plan_reviewed:
        return ReviewPlan(move.plan)
    return RunCell(move.code)


def _capped(fault: Fault) -> Ended:
    cap = _CAPS.get(fault, f"the cap of {MAX_OBJECTIONS} replies in a row that break the rules")
    return _abort("abort_model_error" if fault == "malformed" else "abort_iterations", cap)


def _abort(result: events.Result, cap: str) -> Ended:
    return Ended(result=result, summary=f"The run reached {cap}. The work so far is saved.", error="Cap")


def _ending(state: State, move: Move) -> Ended:
    answer = move.answer or ""
    if move.decision != "done":
        return Ended(
            result="abort_shortcuts" if move.decision == "abort_shortcuts" else "abort_impossible",
            summary=answer,
        )
    if state.unresolved and not (state.successes or state.allow_shortcuts):
        return Ended(result="abort_shortcuts", summary=f"No cell succeeded, yet the model claimed: {answer}")
    caveat = "\n\n(The last cell failed. The model holds that its answer does not rest on that cell.)"
    return Ended(result="done", summary=answer + caveat if state.unresolved else answer)


def judge(state: State, reply: str, unplaceable: Callable[[str], list[str]] = lambda answer: []) -> Turn:
    """`unplaceable` says what is wrong with each `{{name}}` of an answer that no result can fill."""
    try:
        proposed = replies.read(reply)
    except ValueError as error:
        return Turn(reply=reply, fault="malformed", objection=f"The reply cannot be used: {error}")
    try:
        move = _accept(state, proposed)
        if move.decision == "done" and (problems := unplaceable(move.answer or "")):
            remedy = "Use a result that stands, or first record this one. Literal braces go in backticks."
            raise _RejectedReply("misplaced", " ".join(["The answer cannot be set.", *problems, remedy]))
        return Turn(reply=reply, move=move)
    except _RejectedReply as objection:
        return Turn(reply=reply, fault=objection.fault, objection=objection.text)


def _accept(state: State, proposed: Move) -> Move:
    decision = _corrected_decision(state, proposed.decision)
    plan, step = state.plan, state.step
    if decision in FINAL:
        _check_ending(state, decision)
    elif decision in ("plan", "replan"):
        if decision == "replan" and state.replans >= MAX_REPLANS:
            raise _RejectedReply(
                "replans", f"You have reached {_CAPS['replans']}. Finish under this plan, or abort."
            )
        plan, step = proposed.plan, 1
    elif decision == "retry_earlier_step":
        step = _earlier_step(state, proposed.step)
    elif decision == "debug" and state.failures > MAX_DEBUGGING:
        raise _RejectedReply(
            "debugging",
            f"You have reached {_CAPS['debugging']}. Choose replan, with another approach, or abort.",
        )
    elif decision == "next_step":
        if step == len(plan):
            raise _RejectedReply(
                "misplaced", "That was the plan's last step. Choose done, or replan if work remains."
            )
        step += 1
    if decision not in FINAL and not proposed.code:
        raise _RejectedReply(
            "malformed", f'The reply cannot be used: {proposed.decision} needs "code" for the next cell'
        )
    return proposed.model_copy(update={"decision": decision, "plan": plan, "step": step})


def _corrected_decision(state: State, decision: Decision) -> Decision:
    """The decision that fits the facts. The kernel's status outranks the model's word."""
    if decision in FINAL:
        return decision
    if not state.begun:
        return "continue" if state.plan else "plan" if decision in ("plan", "replan") else "act"
    if decision in ("plan", "replan"):
        return "replan" if state.plan else "plan"
    if decision == "retry_earlier_step" and state.plan:
        return decision
    if state.failures:
        return "debug"
    return "next_step" if decision == "next_step" and state.plan and not state.unresolved else "continue"


def _check_ending(state: State, decision: Decision) -> None:
    if decision != "done":
        if state.allow_shortcuts:
            raise _RejectedReply(
                "misplaced", "The user allows shortcuts: do what you can, and say what was simulated."
            )
    elif "doubted" in state.objections:
        return
    elif state.unresolved:
        raise _RejectedReply(
            "doubted",
            f"You chose done, but the last cell failed ({state.unresolved}). Mend it, or abort. "
            "Choose done again only if your answer rests wholly on cells that succeeded.",
        )
    elif not (state.begun or state.informed):
        raise _RejectedReply(
            "doubted", "You chose done, but no cell has run. Compute the answer, so that it can be checked."
        )


def _earlier_step(state: State, step: int) -> int:
    if state.jumps >= MAX_JUMPS:
        raise _RejectedReply(
            "jumps", f"You have reached {_CAPS['jumps']}. Go on from this step, replan, or abort."
        )
    if not 1 <= step <= state.step:
        raise _RejectedReply("malformed", f'retry_earlier_step needs a "step" from 1 to {state.step}.')
    return step


def advance(state: State, event: Event) -> State:
    match event:
        case events.Started():
            return State(event.limits, event.allow_shortcuts, event.plan, informed=event.keeps_dialog)
        case events.Turn(move=Move() as move):
            return _moved(state, move)
        case events.Turn():
            return replace(state, objections=(*state.objections, event.fault or "malformed"))
        case events.PlanReviewed():
            return replace(
                state, plan=event.plan, plan_reviewed=True, pending=None if event.edited else state.pending
            )
        case events.Declined():
            plan = () if event.what == "plan" else state.plan
            return replace(state, pending=None, plan=plan, cells=state.cells + 1)
        case events.CellStarted():
            return replace(state, pending=None, cells=state.cells + 1)
        case events.CellFinished(outcome=outcome) if outcome.status == "ok":
            return replace(state, successes=state.successes + 1, unresolved="", failures=0)
        case events.CellFinished(outcome=outcome):
            return replace(
                state, unresolved=outcome.error, failures=state.failures + (outcome.status != "interrupted")
            )
        case events.Remark(author="person"):  # the model must hear it before anything else is done
            return _without_pending_move(state)
        case events.Challenged(told=True):
            return replace(state, pending=None, challenged=True)
        case events.Resumed():
            pending = state.pending if state.pending and state.pending.decision not in FINAL[1:] else None
            failures = min(state.failures, 1)
            return replace(
                state,
                limits=event.limits,
                pending=pending,
                objections=(),
                replans=0,
                jumps=0,
                failures=failures,
            )
    return state


def _without_pending_move(state: State) -> State:
    """Take back the pending move, with its step and its plan, unless that plan has passed review."""
    if state.pending is None or state.plan_reviewed:
        return replace(state, pending=None)
    plan, step, begun = state.earlier
    return replace(state, pending=None, plan=plan, step=step, begun=begun)


def _moved(state: State, move: Move) -> State:
    starts_over = move.decision in ("plan", "replan", "retry_earlier_step")
    return replace(
        state,
        plan=move.plan,
        step=move.step,
        begun=True,
        pending=move,
        earlier=(state.plan, state.step, state.begun),
        plan_reviewed=False,
        failures=0 if starts_over else state.failures,
        replans=state.replans + (move.decision == "replan"),
        jumps=state.jumps + (move.decision == "retry_earlier_step"),
        objections=(),
    )
