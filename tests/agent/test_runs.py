import json
from pathlib import Path

import nbformat
import pandas as pd
import pytest

import workbench
from tests.support.runs import DONE, cells, in_jupyter, run_cells, shown, text_of
from tests.support.scripted import Raw, turn
from workbench.agent.api import steered_by
from workbench.agent.controls import Controls
from workbench.errors import NoModelConfigured, UsageError
from workbench.runs import journal
from workbench.tools import registry

REPORT = (
    "# Sum\n\n## Abstract\nThe sum is 2 [cell 1].\n\n## Results\nIt is 2 [cell 1].\n\n## Conclusion\nDone."
)


@pytest.mark.parametrize("kernel", ["here", "child"])
def test_a_task_goes_in_and_a_record_comes_out(model, kernel, capsys):
    model.script(turn("act", "1 + 1", thought="Add them."), turn("done", answer="It is 2."))
    run = workbench.run_panda("What is 1 + 1?", kernel=kernel, thread_id=7)
    result, stem, summary = run
    assert (result, stem, summary) == ("done", str(run.folder / "report"), "It is 2.")
    assert (run["result_flag"], run.usage.calls, run.usage.cost, run.untraced, run.report) == (
        "done",
        2,
        None,
        [],
        None,
    )
    notebook = nbformat.read(run.notebook, 4)
    nbformat.validate(notebook)
    assert [text_of(cell.outputs) for cell in notebook.cells if cell.id == "cell-1"] == ["2"]
    assert all("Add them." in Path(f"{stem}-{name}.txt").read_text() for name in ("trace", "trace-long"))
    console = capsys.readouterr()
    assert console.out == "" and "1 + 1" in console.err


@pytest.mark.parametrize("code, force", [("1 + 1", True), ("write_report()\n1 + 1", False)])
def test_a_report_costs_one_more_call(model, code, force):
    model.script(turn("act", code), DONE, REPORT)
    run = workbench.run_panda("What is 1 + 1?", force_report=force, kernel="here")
    assert len(model.requests) == 3
    assert "The sum is" in run.report.read_text() and (run.folder / "report.txt").exists()


def test_a_report_can_be_asked_for_afterwards(model):
    run = run_cells(model, "1 + 1")
    model.script(REPORT)
    assert workbench.tools.write_report() == run.report_filestem
    assert run.report.exists()


def test_a_failed_report_keeps_the_result_and_is_written_on_restart(model):
    model.script(turn("act", "1 + 1"), DONE, Raw(401, {"error": {"message": "bad key"}}))
    run = workbench.run_panda("Add.", force_report=True, kernel="here")
    assert (run.result, run.report) == ("done", None)
    model.script(REPORT)
    assert workbench.restart(run.folder).report.exists()


def test_the_model_is_told_the_plan_background_variables_and_errors(model, namespace):
    namespace.update(
        masses=pd.DataFrame({"kg": [1.0, 2.0]}), password="hunter2-hunter2", note="private words"
    )
    Path("data.csv").write_text("a\n")
    run_cells(model, "masses['g']", "1", plan=["Weigh {it}", "Tell"], background_knowledge="Scales drift.")
    first, second, _ = model.prompts
    assert all(
        part in first
        for part in (
            "1. Weigh {it}",
            "Scales drift.",
            "masses: pandas DataFrame, shape (2, 1)",
            "'kg'",
            "data.csv",
        )
    )
    assert "hunter2" not in first and "private words" not in first
    assert "KeyError: 'g'" in second and "step 1 of 2" in second


def test_figures_go_only_to_a_model_that_can_see(model, tmp_path, monkeypatch):
    plot = "import matplotlib.pyplot as plt\nplt.plot([1, 2]);"
    run_cells(model, plot)
    assert "image_url" not in json.dumps(model.requests) and "cannot see" in model.prompts[-1]
    Path("s.toml").write_text('[models.sighted]\nprovider = "compatible"\nname = "v"\nsees_images = true\n')
    monkeypatch.setenv("WORKBENCH_SETTINGS", "s.toml")
    run_cells(model, plot, "1", model="sighted")
    assert ["image_url" in json.dumps(request) for request in model.requests[2:]] == [False, True, False]


def test_the_users_variables_are_safe(model, namespace):
    table, numbers = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), [1]
    namespace.update(table=table, numbers=numbers, limit=3, seen=table.copy(), call_llm="mine")
    run = run_cells(
        model,
        "table.loc[0, 'a'] = 9\nnumbers.append(2)\nlimit = 4\nmade = seen.groupby('b').a.sum()\nrebound = 1",
    )
    assert namespace["call_llm"] == "mine" and "workbench.tools.call_llm" in model.prompts[0]
    assert set(run.replaced) == {"table", "numbers", "limit"}
    assert (list(run.replaced["table"].a), run.replaced["numbers"], run.replaced["limit"]) == ([1, 2], [1], 3)
    namespace["rebound"] = "now mine"
    run_cells(model, "1")
    assert "made" not in namespace
    assert (namespace["rebound"], namespace["limit"], namespace["table"] is table) == ("now mine", 4, True)


@pytest.mark.parametrize("kernel", ["here", "child"])
def test_follow_ups_keep_what_is_asked(model, kernel):
    first = run_cells(model, "secret_sauce = 41", kernel=kernel)
    second = run_cells(model, "secret_sauce + 1", kernel=kernel, reset_namespace=False)
    assert shown(second) == ["", "42"] and second.folder != first.folder and second.usage.calls == 2
    assert "secret_sauce = 41" not in model.prompts[-1]
    third = run_cells(model, "'secret_sauce' in globals()", kernel=kernel, reset_dialog=False)
    assert shown(third)[-1] == "False" and "secret_sauce + 1" in model.prompts[-1]
    assert workbench.verify(third.folder).ok


@pytest.mark.parametrize("kernel", ["here", "child"])
def test_py_runs_among_the_agents_variables(model, kernel, capsys):
    run = run_cells(model, "x = 20", kernel=kernel)
    workbench.py("y = x + 1")
    workbench.py("y * 2")
    assert capsys.readouterr().out == "42\n"
    assert len(shown(run)) == 1


def test_the_prompt_takes_tasks_until_q(model, monkeypatch):
    lines = iter(["Set x", "to five.", "", "Double it.", "", "q"])
    monkeypatch.setattr("builtins.input", lambda *_: next(lines))
    model.script(*cells("x = 5"), DONE, *cells("x * 2"), DONE)
    run = workbench.run_panda(kernel="here")
    assert shown(run) == ["", "10"] and "Set x\nto five." in model.prompts[-1]


def test_a_function_can_allow_edit_or_refuse_a_cell(model):
    verdicts = {"1": True, "2": "'edited'", "open('ran', 'w')": workbench.Refusal("No files, please.")}
    run = run_cells(model, *verdicts, approve=verdicts.get)
    assert shown(run) == ["1", "'edited'"] and not Path("ran").exists()
    assert "No files, please." in model.prompts[-1] and "The user edited your cell" in model.prompts[-1]


def test_a_remark_takes_back_the_move_that_it_overtook(model):
    reviewed = []
    controls = Controls(review_plan=lambda plan: reviewed.append(plan) or True)

    def overtaken(reply):
        return lambda request: controls.remarks.put("Mind the units.") or reply

    model.script(
        overtaken(turn("plan", "'never'", plan=["Dropped"])),
        turn("plan", "1", plan=["First", "Second"]),
        overtaken(turn("next_step", "'never'")),
        turn("next_step", "2"),
        turn("done", answer="2."),
    )
    with steered_by(controls):
        run = workbench.run_panda("Count.", kernel="here", quiet=True)
    assert (run.result, shown(run), reviewed) == ("done", ["1", "2"], [("First", "Second")])
    assert model.prompts[-1].count("was not carried out") == 2


def test_approval_with_nobody_to_ask_runs_nothing(model):
    run = run_cells(model, "open('ran', 'w')", approve=True)
    assert run.result == "stopped"
    assert workbench.restart().result == "stopped" and not Path("ran").exists()
    assert workbench.restart(approve=lambda code: True).result == "done" and len(model.requests) == 2


@pytest.mark.parametrize("kernel", ["here", "child"])
def test_calls_from_a_cells_threads_are_recorded_and_budgeted(model, kernel):
    model.respond = lambda request: "pong " * 4000 if request["messages"][-1]["content"] == "ping" else None
    code = (
        "from concurrent.futures import ThreadPoolExecutor\n"
        "with ThreadPoolExecutor(1) as pool:\n    list(pool.map(call_llm, ['ping'] * 50))"
    )
    run = run_cells(model, code, kernel=kernel, token_budget=20_000)
    assert run.result == "abort_budget" and "token_budget=20000" in run.summary
    assert run.usage.calls == len(model.requests) == 5
    assert (run.folder / "recordings.jsonl").read_text().count('"result": "pong') == 4


def test_a_cost_cap_needs_a_price(model):
    run = run_cells(model, "1", max_cost=1)
    assert run.result == "abort_model_error" and "price" in run.summary and not model.requests


def test_keys_reach_no_file_or_prompt(model, monkeypatch, namespace):
    key = "very-secret-value-123"
    monkeypatch.setenv("WORKBENCH_API_KEY", key)
    Path(".env").write_text(f"OTHER_TOKEN={key}\n")
    Path("notes.txt").write_text(f"the key is {key}\n")
    namespace["config"] = {"auth": key}
    code = "import os\nprint(os.environ['WORKBENCH_API_KEY'], open('.env').read(), open('notes.txt').read(), config)"
    run = run_cells(model, code, "raise ValueError(config)", "1")
    assert shown(run)[0].count("[masked]") == 4
    assert not [
        path for path in run.folder.rglob("*") if path.is_file() and key.encode() in path.read_bytes()
    ]
    assert key not in json.dumps(model.requests)


def test_a_long_run_keeps_its_task_plan_and_prefix(model):
    plan = turn("plan", "1", plan=["Count the sheep"])
    model.script(plan, *[turn("continue", f"print('{n} ' * 700)") for n in range(100, 180)], DONE)
    assert workbench.run_panda("Watch the flock.", kernel="here", max_cells=100, quiet=True).result == "done"
    assert max(map(len, model.prompts)) < 70_000
    assert all("Watch the flock." in prompt and "Count the sheep" in prompt for prompt in model.prompts[1:])
    pairs = zip(model.prompts, model.prompts[1:], strict=False)
    assert sum(not later.startswith(earlier) for earlier, later in pairs) <= 10


def test_an_overlong_prompt_is_shortened_and_sent_again(model):
    too_long = Raw(400, {"error": {"code": "context_length_exceeded", "message": "maximum context length"}})
    model.script(*cells(*["print('word ' * 1000)"] * 4), too_long, DONE)
    assert workbench.run_panda("Talk.", kernel="here", quiet=True).result == "done"
    assert len(model.prompts[-1]) < 0.6 * len(model.prompts[-2]) and "Talk." in model.prompts[-1]


def test_a_dead_kernel_becomes_an_observation(model):
    run = run_cells(model, "x = 1", "import os; os._exit(3)", "x", "x = 2", kernel="child")
    assert run.result == "done"
    assert "status 3" in model.prompts[2] and "variables are lost" in model.prompts[2]
    assert workbench.verify(run.folder).ok


@pytest.mark.parametrize("kernel", ["here", "child"])
def test_a_users_function_joins_with_one_decorator(model, kernel):
    @workbench.tool
    def thermometer(room):
        """Read a room's temperature."""
        with open("readings", "a") as file:
            file.write(room)
        return 21.5

    try:
        run = run_cells(model, "thermometer('lab')", "help(thermometer)", kernel=kernel)
    finally:
        registry.unregister("thermometer")
    assert shown(run) == ["21.5", "thermometer(room)\n\nRead a room's temperature."]
    assert "thermometer(room): Read a room's temperature." in model.prompts[0]
    assert workbench.verify(run.folder).ok and Path("readings").read_text() == "lab"


def test_help_gives_the_manual_of_a_tool_that_is_wrapped_again(model):
    by_name, by_function = shown(run_cells(model, "help('foxden.datasets')", "help(foxden.datasets)"))
    assert by_function == by_name and by_name.startswith("foxden.datasets(")


def test_help_lists_every_tool_whole(model):
    run_cells(model, "help()")
    assert all(f"\n{tool.name}: " in model.prompts[-1] for tool in registry.tools())


@pytest.mark.parametrize(
    "arguments",
    [
        {"task": " "},
        {"task": 3},
        {"max_cells": 0},
        {"cell_timeout": "long"},
        {"kernel": "cloud"},
        {"plan": 4},
        {"approve": "yes"},
    ],
)
def test_bad_arguments_are_refused_before_anything_is_made(model, arguments):
    with pytest.raises(UsageError, match=next(iter(arguments))):
        workbench.run_panda(**{"task": "Add.", **arguments})
    assert not Path("output").exists()


def test_no_model_says_how_to_configure_one():
    with pytest.raises(NoModelConfigured, match="OPENAI_API_KEY"):
        workbench.run_panda("Add.")


def test_in_jupyter_the_agent_works_in_the_users_namespace(model):
    plot = "import matplotlib.pyplot as plt\nplt.plot(mine);\ntheirs = sum(mine)"
    model.script(*cells(plot, "exit()", "!echo bang", "import time; time.sleep(60)", "theirs"), DONE)
    outputs = in_jupyter(
        "import workbench\nmine = [1, 2]",
        "run = workbench.run_panda('Sum mine.', cell_timeout=8)\nrun",
        "print(theirs, run.result)",
        "import matplotlib.pyplot as plt\nplt.plot(mine);",
        "print(run.folder)",
    )
    assert outputs[0] == [] and text_of(outputs[2]) == "3 done"
    assert "run.ipynb" in outputs[1][-1].data["text/html"]
    assert "image/png" in outputs[3][0].data
    folder = Path(text_of(outputs[4]))
    assert [cell.outcome.status for cell in journal.read(folder).cells] == [
        "ok",
        "error",
        "ok",
        "timeout",
        "ok",
    ]
    assert shown(folder)[2].strip() == "bang"
    assert workbench.verify(folder).differences == []
