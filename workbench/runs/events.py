"""The events of `journal.jsonl`. This is a stored format: fields may be added with defaults, never changed."""

from datetime import UTC, datetime
from pathlib import PurePath
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from workbench.calls.store import Seal
from workbench.calls.usage import Budget, Spend
from workbench.kernel.outputs import Outcome, Output

VERSION = 1

Decision = Literal[
    "act",
    "plan",
    "next_step",
    "continue",
    "debug",
    "retry_earlier_step",
    "replan",
    "done",
    "abort_shortcuts",
    "abort_impossible",
]
Result = Literal[
    "done",
    "abort_shortcuts",
    "abort_impossible",
    "abort_iterations",
    "abort_budget",
    "abort_model_error",
    "abort_python_error",
    "stopped",
]
FINAL = ("done", "abort_shortcuts", "abort_impossible")  # the endings that the model itself decides on
Fault = Literal["malformed", "doubted", "misplaced", "debugging", "replans", "jumps"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Limits(_Frozen):
    cell_timeout: float = 600.0
    max_cells: int = 60
    token_budget: int | None = 3_000_000
    max_cost: float | None = None

    @property
    def budget(self) -> Budget:
        return Budget(self.token_budget, self.max_cost)


class Move(_Frozen):
    """A reply that the controller accepted. `plan` and `step` are those in force once it is made."""

    thought: str
    decision: Decision
    plan: tuple[str, ...] = ()
    step: int = 1
    withdraw: tuple[int, ...] | None = None  # the cells found wrong; None leaves that to the decision
    code: str | None = None
    answer: str | None = None


class _Event(_Frozen):
    version: int = VERSION
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Started(_Event):
    """A task begins. A follow-up's journal holds the earlier tasks' events first, so it has several."""

    type: Literal["started"] = "started"
    task: str
    model: str  # provider:name; a `recorded:` model must be labelled as one wherever the run is shown
    plan: tuple[str, ...] = ()
    background: str = ""
    kernel: Literal["here", "child"] = "child"
    directory: str = ""
    home: str = ""  # what `~` meant
    temp: str = ""  # where temporary files went
    watched: bool = False  # whether what C libraries and other programs did to files could be seen
    seed: int = 0
    limits: Limits = Limits()
    sandbox: bool = False
    allow_shortcuts: bool = False
    challenge: bool = False
    force_report: bool = False
    approval: bool = False
    keeps_variables: bool = False
    keeps_dialog: bool = False
    variables: tuple[str, ...] = ()  # a line about each variable that the model is told of
    files: tuple[str, ...] = ()  # and about each file
    own_tools: tuple[str, ...] = ()  # the user's recorded tools, which a replay must stand in for
    stand_ins: tuple[str, ...] = ()  # the demo services that were switched on
    packages: dict[str, str] = {}
    libraries: tuple[str, ...] = ()  # the scientific ones that were installed
    previews: tuple[str, ...] = ()  # of the files that the task names
    applied_from: str = ""  # the run whose cells these are, if they run on other data with no model
    branched_from: str = ""  # the run whose first cells this one keeps
    removed: tuple[str, ...] = ()  # the last run's variables, cleared from the user's namespace

    @property
    def provenance(self) -> str:
        """Who answered, saying so if the model was recorded or the services were stand-ins."""
        if self.applied_from:
            words = f"No model took a turn: the cells are those of {PurePath(self.applied_from).name}."
        elif self.model.startswith("recorded:"):
            words = "The model is recorded: its replies are played back from an earlier run. The cells run for real."
        else:
            words = f"Model: {self.model}."
        return (
            f"{words} Stand-in services, with simulated data: {', '.join(self.stand_ins)}."
            if self.stand_ins
            else words
        )


class Turn(_Event):
    """The model's reply, with the move that it makes or the objection that sends it back."""

    type: Literal["turn"] = "turn"
    reply: str
    move: Move | None = None
    objection: str = ""
    fault: Fault | None = None  # the kind of objection


class PlanReviewed(_Event):
    """The person approved the plan, perhaps after editing it."""

    type: Literal["plan_reviewed"] = "plan_reviewed"
    plan: tuple[str, ...]
    edited: bool = False


class Declined(_Event):
    """The person refused the last move's plan or cell, so nothing ran."""

    type: Literal["declined"] = "declined"
    what: Literal["cell", "plan"] = "cell"
    reason: str


class CellStarted(_Event):
    type: Literal["cell_started"] = "cell_started"
    cell: int
    code: str
    edited: bool = False  # by the person, on approval
    thought: str = ""  # if no turn of a model led to it


class CellShowed(_Event):
    type: Literal["output"] = "output"
    cell: int
    output: Output


class CellFinished(_Event):
    type: Literal["cell_finished"] = "cell_finished"
    cell: int
    outcome: Outcome
    seal: Seal | None = None  # of the calls that it made


class Spent(_Event):
    type: Literal["usage"] = "usage"
    spends: tuple[Spend, ...]
    recordings_read: int = 0  # for cells' calls: how far into the recordings the journal has counted


class Remark(_Event):
    """Something said between turns, or after the ending. The model is told, if it is asked again."""

    type: Literal["remark"] = "remark"
    author: Literal["person", "workbench"]
    text: str
    error: str = ""  # the class of the error that it tells of, if any


class Resumed(_Event):
    type: Literal["resumed"] = "resumed"
    directory: str = ""  # only if the original one is gone
    model: str
    limits: Limits


class Ended(_Event):
    type: Literal["ended"] = "ended"
    result: Result
    summary: str
    error: str = ""  # the class of the error behind an abort, such as BadKey
    template: str = ""  # if the summary has results placed in it, the model's own text, with each `{{name}}`

    @property
    def is_final(self) -> bool:
        """Whether the model concluded, in its own words. After a cap, an error or a stop, a run can resume."""
        return self.result in FINAL


class Drafted(_Event):
    """The model's report in Markdown. A second one since the ending is the repair of the first."""

    type: Literal["drafted"] = "drafted"
    reply: str


class Accepted(_Event):
    """The person vouched for a number that the report or the summary has, and that no cell shows."""

    type: Literal["accepted"] = "accepted"
    number: str  # as it is written there
    reason: str


FindingKind = Literal[
    "independent",
    "invented",
    "shuffled",
    "few_rows",
    "seed",
    "missing_code",
    "repeated_rows",
    "lost_values",
    "claim",
]


class Finding(_Frozen):
    """What a challenge holds against one figure. One of the kind `claim` is a model's opinion."""

    kind: FindingKind
    number: str  # a result's name, or the words of the summary
    cell: int
    text: str
    value: float | None = None
    replayed: tuple[float, ...] = ()  # its values on shuffled data, or with other seeds
    is_p: bool = False


class Challenged(_Event):
    """The outcome of a challenge. It stands until another cell runs."""

    type: Literal["challenged"] = "challenged"
    findings: tuple[Finding, ...] = ()
    untested: tuple[str, ...] = ()
    replays: int = 0
    figures: int = 0  # that the run reports
    tested: int = 0  # of those
    model: str = ""  # the second model, if one read the claims
    told: bool = False  # whether the agent is sent back with the findings

    @property
    def ok(self) -> bool | None:
        """None if nothing was found because nothing could be tested."""
        return False if self.findings else True if self.tested else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "findings": [f.model_dump(include={"kind", "number", "cell", "text"}) for f in self.findings],
            **self.model_dump(mode="json", include={"untested", "replays", "figures", "tested"}),
        }


Event = Annotated[
    Started
    | Turn
    | PlanReviewed
    | Declined
    | CellStarted
    | CellShowed
    | CellFinished
    | Spent
    | Remark
    | Resumed
    | Ended
    | Challenged
    | Drafted
    | Accepted,
    Field(discriminator="type"),
]
