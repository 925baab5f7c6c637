"""Scripts for Ai2's Panda finish with only the import changed: these make the calls of its seven workflows."""

import itertools
import json
import re
import zlib
from pathlib import Path

import pandas as pd
import pytest

import workbench as panda
from tests.support.papers import Library
from tests.support.scripted import text_of, turn
from workbench import errors, settings
from workbench.tools import (
    answer_questions,
    call_llm,
    create_dataset,
    examples_in_category,
    find_paper_ids,
    ideate_categories,
    llm_list,
    score_answers,
    spearman_strength,
    summarize_paper,
    write_report,
)

SUBJECTS = ["claude", "llama"]


@pytest.fixture(autouse=True)
def aliases(model):
    numbers = itertools.count()

    def respond(request):
        prompt = text_of(request)
        if "Write the report now" in prompt:
            return "# Findings\n\nThey are in the cells."
        if '"items"' in prompt:
            total = int(count[1]) if (count := re.match(r"Write (\d+)", prompt)) else 3
            return json.dumps(
                {"total": total, "items": [f"Größe {next(numbers)}" for _ in range(min(total, 25))]}
            )
        if '"justification"' in prompt:
            return json.dumps({"justification": "So it is.", "score": zlib.crc32(prompt.encode()) % 11})
        return None if '"decision"' in prompt or model.replies else f"{request['model']} on {prompt[-20:]}"

    model.respond = respond
    settings.settings_path().write_text(
        "".join(f'[models.{name}]\nprovider = "compatible"\nname = "{name}"\n' for name in SUBJECTS)
    )


def reported(model, *words):
    stem = write_report()
    assert "Findings" in Path(f"{stem}.txt").read_text() and Path(f"{stem}.html").is_file()
    assert [word for word in words if word not in model.prompts[-1]] == []


@pytest.mark.parametrize("field", ["subtraction", "the history of optics"])
def test_kinds_of_question_in_one_field(model, field):
    parts = []
    for kind in llm_list(f"Name a few kinds of question about {field}."):
        parts.append(create_dataset(f"Write 10 questions of the kind {kind}", item_col="question"))
        parts[-1]["type"] = kind
    data = pd.concat(parts, ignore_index=True)
    answer_questions(data, "Reply to {question}", answer_col="answer", model="llama")
    score_answers(data, "Mark {answer} for {question}, 0 to 10.", score_col="score", score_range=10)
    means = data.groupby("type")["score"].mean().reset_index()
    assert call_llm(f"Sum up:\n{means.to_string()}")
    reported(
        model,
        "compatible:llama: 30 calls",
        "of the kind",
        *(f"{mean:.3f}".rstrip("0") for mean in means["score"]),
    )


def test_translation_into_several_languages(model):
    languages = llm_list("Name some languages.")
    data = create_dataset("Write 20 sentences.", item_col="sentence")
    for language in languages:
        answer_questions(
            data, f"Put into {language}: {{sentence}}", answer_col=f"in_{language}", model="llama"
        )
        template = f"Mark {{in_{language}}} for {{sentence}}."
        score_answers(data, template, score_col=f"{language}_score", score_range=10)
        assert (
            data.sort_values(f"{language}_score").iloc[-1][f"{language}_score_justification"] == "So it is."
        )
    reported(model, *(f"{language}_score" for language in languages))


def two_subjects(data, item):
    for subject in SUBJECTS:
        answer_questions(data, f"Reply to {{{item}}}", answer_col=f"{subject}_reply", model=subject)
        score_answers(data, f"Mark {{{subject}_reply}}", score_col=f"{subject}_score", score_range=10)
    return data


def test_two_subjects_on_the_same_prompts(model):
    data = two_subjects(create_dataset("Write 10 prompts for riddles.", item_col="prompt"), "prompt")
    reported(model, *(f"{data[f'{subject}_score'].mean():.3f}" for subject in SUBJECTS))


def test_the_correlation_of_two_subjects(model):
    data = two_subjects(create_dataset("Write 30 sums."), "question")
    rho = data["claude_score"].corr(data["llama_score"], method="spearman")
    assert spearman_strength(rho)
    reported(model, f"{rho:.3f}")


def test_several_dimensions_and_their_categories(model):
    data = create_dataset("Write 10 openings of tales.", item_col="prompt")
    answer_questions(data, "Go on from {prompt}", answer_col="tale", model="llama")
    for quality in ("pace", "wit", "charm"):
        score_answers(
            data, f"Mark the {quality} of {{tale}}, from {{prompt}}", score_col=quality, score_range=10
        )
        found = ideate_categories(data, item_col="prompt", score_col=quality, highlow="high", n=5)
        best = examples_in_category(data, category_row=found.iloc[-1], score_col=quality, highlow="high", n=1)
        assert best.iloc[0][quality] == data[quality].max()
    reported(model, "Mean charm", "too few to look for categories")


def test_a_review_of_papers(monkeypatch):
    with Library() as library:
        for name, value in library.settings.items():
            monkeypatch.setenv(name, value)
        summaries = "".join(filter(None, map(summarize_paper, find_paper_ids("Can models count?"))))
    paragraphs = [
        call_llm(f"On {theme}: {summaries}") for theme in llm_list(f"Name their themes: {summaries}")
    ]
    assert summaries and len(paragraphs) == 3


def test_its_top_level_names_and_later_arguments(model):
    names = [
        "call_llm",
        "call_llm_json",
        "write_report",
        "score_answer",
        "ideate_tasks_for_topic",
        "get_token_counts",
    ]
    assert all(callable(getattr(panda, name)) for name in names)
    Path("task.txt").write_bytes("\ufeffAdd 1 and 1.\r\n".encode())
    model.script(turn("act", "print(1 + 1)"), turn("done", answer="It is 2."))
    run = panda.run_panda(
        task_file="task.txt",
        outputs_dir="out",
        experiment_subdir="one",
        result_file="new/result.json",
        kernel="here",
    )
    result = json.loads(Path("new/result.json").read_text())
    assert (result["result_flag"], result["summary"]) == ("done", "It is 2.")
    assert run.folder.parent == Path("out/one").resolve() and "Add 1 and 1." in model.prompts[0]
    with pytest.raises(errors.UsageError, match=r"task_file='gone\.txt' cannot be read"):
        panda.run_panda(task_file="gone.txt")


def test_single_astabench_tasks_share_a_folder(model):
    for tid in (1, "b"):
        model.script(turn("act", "print(1 + 1)"), turn("done", answer="It is 2."))
        panda.run_astabench_task(
            tid, f"Add, {tid}.\n------ end of task definition -----\nReply as JSON.", "results"
        )
    for tid in (1, "b"):
        counts = json.loads(Path(f"results/{tid}-results.json").read_text())["results"]["token_counts"]
        assert [entry["model"] for entry in counts] == ["compatible/scripted"]
