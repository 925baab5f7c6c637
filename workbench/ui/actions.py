"""The buttons under a result: keep it in a variable, show its Python, or hand it to the agent."""

import builtins
import itertools
import keyword
import sys
from typing import Any

import ipywidgets as w
from IPython.core.getipython import get_ipython

from workbench.display.html import code, notice, tag
from workbench.runs.history import History
from workbench.ui import parts
from workbench.ui.frame import Frame


class Actions(w.VBox):
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self._name = parts.Line("variable", self.keep)
        self._name.add_class("wb-name")
        self._shown = parts.Html()
        buttons = [
            parts.button("Keep in variable", self.keep),
            parts.button("Show Python", self._show_python),
            parts.button("Investigate this", self._investigate),
        ]
        super().__init__(
            [parts.row(self._name, *buttons), self._shown],
            _dom_classes=["wb-column", "wb-actions", "wb-hidden"],
        )
        self._value: Any = None
        self._python = self._task = ""

    def offer(self, value: Any, name: str, python: str, task: str) -> "Actions":
        """`python` makes `value`. `task` is what the agent is asked to do with it."""
        self._value, self._python, self._task = value, python, task
        names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        self._name.value = next(name for name in names if self._is_free(name))
        self._shown.show()
        parts.reveal(self)
        return self

    def offer_run(self, run: object, python: str) -> None:
        self.offer(run, "run", python, "Check the conclusion of this earlier run by another method.")

    def _is_free(self, name: str) -> bool:
        return namespace().get(name, self._value) is self._value and not hasattr(builtins, name)

    def keep(self) -> str | None:
        name = self._name.value.strip()
        if not name.isidentifier() or keyword.iskeyword(name):
            self._shown.show(notice(f"{name!r} cannot name a variable. Use letters, digits and _.", "bad"))
        elif not self._is_free(name):
            self._shown.show(notice(f"{name} is in use, and was left as it is. Choose another name.", "bad"))
        else:
            namespace()[name] = self._value
            self._shown.show(
                tag("span", "wb-muted", "Your cells now have ", tag("code", "", name), ".", role="status")
            )
            return str(name)
        return None

    def _show_python(self) -> None:
        self._shown.show(tag("div", "wb-copy", code(self._python)))

    def _investigate(self) -> None:
        if name := self.keep():
            self.frame.research().propose(f"{self._task} It is in the variable `{name}`.")


def namespace() -> dict[str, Any]:
    """Where the user's cells, and the agent's, have their variables."""
    shell = get_ipython()
    return shell.user_ns if shell else vars(sys.modules["__main__"])


def call(function: str, *arguments: object, **named: object) -> str:
    """A call as Python, with its import. Named arguments that are None are left out."""
    listed = [
        *map(repr, arguments),
        *(f"{name}={value!r}" for name, value in named.items() if value is not None),
    ]
    return imported(f"{function}({', '.join(listed)})")


def call_for(history: History) -> str:
    """The call that would do an earlier run's task again."""
    task = history.task
    switches = {"force_report": task.force_report, "challenge": task.challenge, "sandbox": task.sandbox}
    chosen = {name: True for name, is_on in switches.items() if is_on}
    return call("workbench.run_panda", task.task, model=task.model, **chosen)


def imported(expression: str) -> str:
    module = expression.lstrip("[").partition(".")[0]
    homes = {"workbench": "import workbench", "evaluation": "from workbench import evaluation"}
    return f"{homes.get(module, f'from workbench.tools import {module}')}\n{expression}"
