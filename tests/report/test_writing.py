import pytest

from workbench.errors import BudgetExceeded, ModelUnavailable
from workbench.runs import journal as journals
from workbench.runs import numbers, report

GOOD = "# Fast\n\n## Results\n\nThe mean is 4.21 [cell 1].\n\n## Conclusion\n\nIt is fast."
BAD = GOOD.replace("4.21", "93.1")


def write(journal, *replies, context_tokens=200_000):
    """The prompts that were sent, each as one text."""
    prompts, replies = [], iter(replies)

    def complete(messages):
        prompts.append("".join(message.text for message in messages))
        if isinstance(reply := next(replies), Exception):
            raise reply
        return reply

    report.write(journal, complete, context_tokens)
    return prompts


def untraced(journal):
    return [number.text for number in numbers.check(journal.history) if number.status == "untraced"]


def test_a_sound_report_takes_one_call_and_is_stored(ended):
    journal = ended(("x.mean()", "4.2137"), task="How {fast} is it?", summary="Quite fast.")
    (prompt,) = write(journal, GOOD)
    assert all(part in prompt for part in ("How {fast} is it?", "x.mean()", "4.2137", "Quite fast."))
    assert journals.read(journal.folder).drafts == [GOOD]


def test_untraced_numbers_get_one_repair_that_says_what_is_wrong(ended):
    journal = ended("4.2137", "93.1")
    _, repair = write(journal, BAD, GOOD)
    assert "the cell cited does not show it; there is such a value in cell 2" in repair
    assert untraced(journal) == []


def test_what_the_repair_leaves_stays_untraced(ended):
    journal = ended("4.2137")
    assert len(write(journal, BAD, BAD.replace("93.1", "88.8"))) == 2
    assert untraced(journal) == ["88.8"]


def test_the_summary_gets_no_repair(ended):
    assert len(write(ended("4.2137", summary="It is 93.1."), GOOD)) == 1


@pytest.mark.parametrize(
    "repair",
    [ModelUnavailable("down"), BudgetExceeded("spent"), "", "Sorry, I cannot.", '{"decision": "done"}' * 9],
)
def test_a_failed_repair_keeps_the_first_draft(ended, repair):
    journal = ended("4.2137")
    write(journal, BAD, repair)
    assert untraced(journal) == ["93.1"]


def test_a_failed_first_call_is_raised(ended):
    with pytest.raises(ModelUnavailable):
        write(ended(), ModelUnavailable("down"))


@pytest.mark.parametrize(("drafts", "calls"), [([GOOD], 0), ([BAD], 1), ([BAD, BAD], 0)])
def test_no_draft_is_paid_for_twice(ended, drafts, calls):
    assert len(write(ended("4.2137", drafts=drafts), GOOD)) == calls


def test_the_model_is_told_of_failure(ended):
    journal = ended(("1/0", "0.931", ZeroDivisionError("division by zero")), result="abort_iterations")
    (prompt,) = write(journal, "# Nothing")
    assert "NOT completed" in prompt and "Cell 1 FAILED (ZeroDivisionError" in prompt
    assert "0.931" not in prompt


def test_the_model_is_told_of_the_variables_that_cells_use(ended):
    variables = ("scans: pandas DataFrame, in keV", "diary: str")
    (prompt,) = write(ended(("scans.mean()", "4.2137"), variables=variables), GOOD)
    assert variables[0] in prompt and "diary" not in prompt


def test_five_short_cells_make_a_short_prompt(ended):
    (prompt,) = write(ended(*["4.2137"] * 5), GOOD)
    assert len(prompt) < 6_000


@pytest.mark.parametrize(("context_tokens", "limit"), [(1_000_000, 80_000), (8_192, 12_000)])
def test_a_long_run_is_cut_to_fit_and_keeps_its_task_and_last_cell(ended, context_tokens, limit):
    cells = [f"first {n}\n" + "a b c\n" * 350 for n in range(1, 301)]
    journal = ended(*cells, task="The task. " + "t" * 90_000, summary="s" * 90_000)
    draft = BAD + " Words." * (limit // 20)
    prompts = write(journal, draft, GOOD, context_tokens=context_tokens)
    assert len(prompts) == 2
    for prompt in prompts:
        assert len(prompt) <= limit
        assert "The task." in prompt and "Cell 300" in prompt
