"""The Research panel's one box, for a question, a remark or a follow-up, and the options of the next run."""

from collections.abc import Callable
from typing import Any, Literal

import ipywidgets as w

from workbench.errors import UsageError, WorkbenchError
from workbench.kernel.sandbox import policy
from workbench.models import aliases, selection
from workbench.runs.events import Limits
from workbench.runs.history import History
from workbench.ui import parts

Mode = Literal["first", "remark", "next", "proposed"]
_ASK = "What do you want to find out? The agent can use your variables and files."
_SANDBOX = "Cells get none of your variables, no key and no network, and write only in the working directory"
_PLACEHOLDERS = {
    "remark": "Add a remark: the agent reads it before its next turn",
    "next": "Ask a follow-up, which keeps this run's variables and conversation, or a new question",
}


class Composer(w.VBox):
    """Each action has a button of its own, so that a remark that arrives late cannot start a run."""

    def __init__(
        self,
        model: str | None,
        start: Callable[[], object],
        follow_up: Callable[[], object],
        remark: Callable[[], object],
    ) -> None:
        self.box = w.Textarea(continuous_update=False)
        self._model = w.Combobox(
            model or "", description="Model", options=list(aliases.built_in()), continuous_update=False
        )
        self._tokens = parts.field("Token budget", f"{Limits().token_budget:,}").add_class("wb-narrow")
        self._dollars = parts.field("Cost cap, $", "none").add_class("wb-narrow")
        self._switches = {
            "approve": parts.checkbox("Approve each step"),
            "force_report": parts.checkbox("Write a report"),
            "challenge": parts.checkbox("Challenge the answer"),
            "sandbox": parts.checkbox("Sandbox"),
        }
        self._switches["sandbox"].tooltip = _SANDBOX
        self._options = parts.row(
            self._model, self._tokens, self._dollars, *self._switches.values(), classes="wb-fields"
        )
        self._start, self._follow_up = parts.button("Start", start), parts.button("Follow up", follow_up)
        self._remark = parts.button("Send", remark, "wb-primary")
        self._unfold = parts.button("Options", lambda: self._show_options(True), "wb-link")
        buttons = parts.row(self._follow_up, self._start, self._remark, self._unfold)
        super().__init__(
            [parts.row(self.box, buttons, classes="wb-entering"), self._options],
            _dom_classes=["wb-column", "wb-composer"],
        )
        self.use_for("first")

    @property
    def approves(self) -> bool:
        return bool(self._switches["approve"].value)

    @property
    def model(self) -> str | None:
        return self._model.value.strip() or None

    def use_for(self, mode: Mode) -> None:
        self.box.placeholder, self.box.rows = _PLACEHOLDERS.get(mode, _ASK), 1 if mode in _PLACEHOLDERS else 2
        self._start.description = "New question" if mode == "next" else "Start"
        parts.mark(self._start, "wb-primary", mode != "next")
        parts.mark(self._follow_up, "wb-primary", mode == "next")
        parts.mark(self, "wb-remarking", mode == "remark")
        parts.reveal(self._start, mode != "remark")
        parts.reveal(self._follow_up, mode in ("next", "proposed"))
        parts.reveal(self._remark, mode == "remark")
        self._show_options(mode not in _PLACEHOLDERS)
        parts.reveal(self._unfold, mode == "next")

    def _show_options(self, shown: bool) -> None:
        parts.reveal(self._options, shown)
        parts.reveal(self._unfold, not shown)

    def show_defaults(self) -> None:
        try:
            self._model.placeholder = selection.default()[0]
        except WorkbenchError:
            self._model.placeholder = "none is set up"

    def follow(self, history: History) -> None:
        """Offer to go on from a run, under the safeguards that it had."""
        self._switches["approve"].value |= history.task.approval
        self._switches["sandbox"].value |= history.task.sandbox
        self.use_for("next")
        if history.ending and history.ending.result == "abort_budget":
            self._show_options(True)

    def options(self) -> dict[str, Any]:
        """The arguments of `run_panda` that are not at their defaults."""
        switched = {name: True for name, switch in self._switches.items() if switch.value}
        if policy.is_wanted(False):
            self._switches["sandbox"].value = switched["sandbox"] = True
        return {**({"model": self.model} if self.model else {}), **switched, **self._caps()}

    def check_sandbox(self, history: History) -> None:
        """Resume and Branch keep a run's own setting, so a tick that they cannot honour must stop them."""
        if self._switches["sandbox"].value and not policy.is_wanted(history.task.sandbox):
            self._show_options(True)
            raise UsageError(
                "This run was not sandboxed, and would go on without a sandbox. "
                "Untick Sandbox, or ask a new question."
            )

    def new_caps(self, history: History) -> dict[str, Any]:
        """The caps for resuming. One that the run has had already is left out, so that it is granted again."""
        spent = {"token_budget": history.usage.total_tokens, "max_cost": history.usage.known_cost}
        had = [history.limits.model_dump(), history.task.limits.model_dump()]
        caps = {name: cap for name, cap in self._caps().items() if all(cap != old[name] for old in had)}
        if used := next((name for name, cap in caps.items() if cap <= spent[name]), None):
            self._show_options(True)
            raise UsageError(
                f"The run has spent {spent[used]:,g} already, and a cap is for the whole of it. "
                f"Give more than {caps[used]:,g}, or empty that field."
            )
        return caps

    def _caps(self) -> dict[str, float]:
        caps = {
            "token_budget": parts.number("The token budget", self._tokens.value, whole=True),
            "max_cost": parts.number("The cost cap", self._dollars.value),
        }
        return {name: cap for name, cap in caps.items() if cap is not None}
