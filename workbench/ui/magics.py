"""The magics `%%panda` and `%ask`. They need no widgets, so they work in terminal IPython too."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any

from IPython.core.error import UsageError as MagicError
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, no_var_expand
from IPython.core.magic_arguments import MagicArgumentParser

import workbench
from workbench.conversations import Conversation
from workbench.errors import UsageError, WorkbenchError

# `$$` is a dollar sign, and `$x$` is mathematics.
_VARIABLE = re.compile(r"\$\$|\$[^\W\d][^\s$]*\$(?!\w)|\$(?P<name>[^\W\d]\w*)")
_QUESTION = re.compile(r"(?P<before>\s*(?:\w+\s*=\s*)?)%ask\s++(?P<question>.*\?)\s*")
_ASK_OPTION = re.compile(r"\s*--(?:(?P<name>model|route)[ =](?P<value>\S+)|new\b)")


@magics_class
class WorkbenchMagics(Magics):
    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self._namespace: dict[str, Any] = shell.user_ns
        self._conversation = Conversation()

    @no_var_expand
    @cell_magic
    def panda(self, line: str, cell: str) -> Any:
        """Have the agent do the task in this cell. `$name` refers to your variable, and `$$` is a dollar sign.

        -m, --model M       provider:name, an alias, or $name for a variable that holds one
        -o, --out NAME      keep the run in this variable
        --report            write a report
        --approve           ask before each cell
        --follow            keep the last run's variables and conversation
        --token-budget N    the most tokens to spend
        --max-cost D        the most US dollars to spend
        """
        chosen = _panda_options().parse_argstring(line)
        limits = {
            name: value for name in ("token_budget", "max_cost") if (value := vars(chosen)[name]) is not None
        }
        with _in_one_line():
            if chosen.out is not None and not chosen.out.isidentifier():
                raise UsageError(f"{chosen.out!r} cannot name a variable. Use letters, digits and _.")
            run = workbench.run_panda(
                self._filled(cell, lambda name, _: f"`{name}`"),
                force_report=chosen.report,
                model=self._model(chosen.model),
                approve=chosen.approve,
                reset_namespace=not chosen.follow,
                reset_dialog=not chosen.follow,
                **limits,
            )
        if chosen.out is None:
            return run
        self._namespace[chosen.out] = run
        return None

    @no_var_expand
    @line_magic
    def ask(self, line: str) -> Any:
        """Ask about the documentation, PanDA or FOXDEN: `%ask [--new] [--model M] [--route R] question`.

        `$name` stands for your variable's value. Questions are one conversation, until `--new` begins another.
        """
        options = {}
        while found := _ASK_OPTION.match(line):
            line = line[found.end() :]
            if found["name"]:
                options[found["name"]] = found["value"]
            else:
                self._conversation = Conversation()
        with _in_one_line():
            question = self._filled(line, lambda _, value: str(value))
            return workbench.ask(
                question,
                self._conversation,
                self._model(options.get("model")),
                route=options.get("route"),
                allow="files",
            )

    def _model(self, given: str | None) -> Any:
        name = (given or "").strip("'\"")
        return self._value(name[1:]) if name.startswith("$") else name or None

    def _value(self, name: str) -> Any:
        if name not in self._namespace:
            raise UsageError(f"There is no variable {name}. Define it, or write $${name} for a dollar sign.")
        return self._namespace[name]

    def _filled(self, text: str, words_for: Callable[[str, Any], str]) -> str:
        def fill(found: re.Match[str]) -> str:
            if name := found["name"]:
                return words_for(name, self._value(name))
            return "$" if found[0] == "$$" else found[0]

        return _VARIABLE.sub(fill, text)


def _panda_options() -> MagicArgumentParser:
    parser = MagicArgumentParser("%%panda")
    parser.add_argument("-m", "--model")
    parser.add_argument("-o", "--out")
    for flag in ("--report", "--approve", "--follow"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--token-budget", type=int)
    parser.add_argument("--max-cost", type=float)
    return parser


@contextlib.contextmanager
def _in_one_line() -> Iterator[None]:
    """IPython shows its own UsageError without a traceback."""
    try:
        yield
    except WorkbenchError as error:
        raise MagicError(str(error)) from None


def _keep_question_marks(lines: list[str]) -> list[str]:
    """IPython would take `%ask What is PanDA?` for a request for help on `PanDA`."""
    return [
        f"{found['before']}get_ipython().run_line_magic('ask', {found['question']!r})\n"
        if (found := _QUESTION.fullmatch(line))
        else line
        for line in lines
    ]


def _answer_in_this_cell(shell: Any) -> None:
    """The cell that loads the magics has been translated already, each `%ask …?` in it into a call for help."""
    typed = shell.history_manager.input_hist_raw[-1].splitlines()
    questions = [
        (found, shell.transform_cell(found[0].strip())) for found in map(_QUESTION.fullmatch, typed) if found
    ]
    magics = shell.magics_manager.magics["line"]
    pinfo = shell.find_line_magic("pinfo")

    @no_var_expand
    def ask_or_help(line: str) -> Any:
        question = next((one for one in questions if f"'pinfo', {line!r}" in one[1]), None)
        if question is None:
            return pinfo(line)
        questions.remove(question)
        answer = shell.run_line_magic("ask", question[0]["question"])
        if name := question[0]["before"].strip(" \t="):
            shell.user_ns[name] = answer
        return None if name else answer

    def restore(*_: object) -> None:
        magics["pinfo"] = pinfo
        shell.events.unregister("post_run_cell", restore)

    if questions:
        magics["pinfo"] = ask_or_help
        shell.events.register("post_run_cell", restore)


def register(shell: Any) -> None:
    shell.register_magics(WorkbenchMagics(shell))
    if _keep_question_marks not in shell.input_transformers_cleanup:
        _answer_in_this_cell(shell)
        shell.input_transformers_cleanup.append(_keep_question_marks)
