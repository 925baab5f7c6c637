"""Makes the sample runs of a release, with a scripted model and the stand-in services.

At a release, with no keys or settings in the environment, keep new samples beside the earlier ones:

    python -m tests.release.make_runs tests/formats/released-runs/VERSION
"""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import workbench
from tests.support.papers import Library
from tests.support.scripted import ScriptedModel, text_of, turn

FOLDER = Path("/tmp/analysis")  # a run stores its paths

BEFORE_THE_RUN = """
import workbench.tools.pandawms as grid
from workbench import Run, tool
from workbench.errors import NotFound
from workbench.evaluation import score_answer
from workbench.models import Message, complete
from workbench.tools import Comparison, call_llm as ask_model, compare_scores as compare
from workbench.tools.docs import Results, search
from workbench.tools.foxden import Dataset, datasets, metadata_summary
from workbench.tools.literature import search_papers
from workbench.tools.pandawms import Code, Job, code, diagnose_job, job, parse_reference, triage
mine = job(7100000002)
"""
IMPORTED = """
print(isinstance(job(7100000001), Job), isinstance(code(1137), Code), grid.job is job)
print(parse_reference("job 7100000001"))
print(isinstance(search("beacon", k=1), Results), len(datasets("thaumatin")), len(search_papers("sums", top_k=2)))
print(isinstance(compare([1, 0, 1, 1], [0, 0, 1, 0]), Comparison))
print(ask_model("Say yes."), complete([Message("user", "Say yes.")]))
print([each.__name__ for each in (Run, tool, NotFound, score_answer, Dataset, metadata_summary, diagnose_job, triage)])
print(mine)
"""
# Each is printed, and is also the last value of its cell.
RECORDS = [
    "job(7100000001)",
    "pandawms.task(47000123)",
    "pandawms.queue('SIM-BOREAL')",
    "pandawms.queues()",
    "pandawms.log_files(7100000001)",
    "pandawms.read_log(7100000001, lines=3)",
    "pandawms.errors()",
    "(diagnosis := diagnose_job(7100000001))",
    "diagnosis.evidence[0]",
    "pandawms.diagnose_log('payload.log')",
    "triage(47000123, logs=1)",
    "code(1137)",
    "pandawms.codes().head(2)",
    "pandawms.explain(diagnosis)",
    "pandawms.ask_json('scan.json', 'What is the energy?')",
    "(found := datasets('thaumatin').head(1))",
    "foxden.metadata(found['did'][0])",
    "(answer := foxden.ask('Which datasets mention thaumatin?', model='heuristic'))",
    "answer.plan",
    "answer.plan.calls[0]",
    "foxden.download(found, 'saved')",
    "(processing := foxden.process(found, folder='derived'))",
    "processing.results[0]",
    "(results := search('beacon', k=1))",
    "results.passages[0]",
    "search_papers('sums', top_k=2)",
    "compare([1, 1, 1, 0, 1] * 4, [1, 0, 1, 0, 1] * 4)",
]
CALLS = [
    "print([code(1305), mine], f'{mine}', {'cause': diagnosis.code})",
    "try:\n    job(1)\nexcept NotFound as error:\n    print(repr(error))\npandawms.queue('NOWHERE')",
    "print(literature.find_paper_ids('sums', 2), literature.get_paper_details(1), literature.get_paper_text(1))\n"
    "print(literature.summarize_paper(1), literature.ask_paper(1, 'What is new?'))\n"
    "print(literature.ideate_task_from_paper(1), literature.ideate_tasks_for_topic('sums', 1, 1))\n"
    "literature.ideate_tasks_from_papers('sums', [1], n_tasks=1)",
    "print(call_llm('Say yes.'), call_llm_json('Give JSON.'), call_llm_multiple_choice('Well?', ['yes', 'no']))\n"
    "print(llm_list('Two sums.', n=2), llm_list_json('Two sums.', '{\"word\": WORD}', n=2))\n"
    "print(spearman_strength(0.5), pearson_strength(0.5))",
    "data = create_dataset('Two sums.', n=2)\n"
    "answer_questions(data, 'Solve {question}', 'answer')\n"
    "answer_questions_multiple_choice(data, 'Is {question} easy?', ['yes', 'no'], 'easy')\n"
    "score_answers(data, 'Grade {answer} for {question}')\n"
    "map_dataframe(data, 'Repeat {question}', 'again')\n"
    "map_dataframe_multiple_choice(data, 'Is {question} long?', ['yes', 'no'], 'long')\n"
    "map_dataframe_json(data, 'Name {question}', '{\"word\": WORD}')\n"
    "print(data.to_string())\ndata",
    "import pandas as pd\n"
    "items = pd.DataFrame({'question': [f'Item {n}' + '?' * (n % 2) for n in range(30)], 'score': [0, 1] * 15})\n"
    "kinds = ideate_categories(items, n=1)\n"
    "print(examples_in_category(items, kinds.iloc[-1], n=2))\nkinds",
]
ASKED = [
    "print(workbench.ask('errors at SIM-BOREAL in the last 3 hours').text)",
    "print(workbench.ask('whats failing right now'))",
    "print(workbench.ask('Why did job 7100000001 fail?').text)",
    "print(workbench.ask('anything on fire?').route)",
    "print(workbench.ask('job 1234567890').text, workbench.ask('pilot error 1150').text)",
]
CAPPED = [
    "cause = code(1137)\nfailed = job(7100000001)\nprint(cause)",
    "word = ask_model('Say yes.')\nfailed",
]


def reply_to_a_tool(request):
    prompt = text_of(request)
    if "Show the records." in prompt:
        return None  # the agent's turn, which is scripted
    idea = {"task": "Count carries.", "plan": ["Count"], "likelihood": 0.5, "significance": 0.5}
    replies = {
        '{"route"': {"route": "errors"},
        '{"tasks"': {"tasks": [idea]},
        '{"categories"': {
            "categories": [{"title": "Questions", "description": "It ends in a question mark."}]
        },
        "Rate how well": {"1": 10 if re.search(r"\?\s*</item>", prompt) else 0},
        '"items": [{"word"': {"items": [{"word": "one"}, {"word": "two"}]},
        '"items"': {"items": ["1 + 1", "2 + 2"]},
        '"justification"': {"justification": "Right.", "score": 9},
        '{"answer"': {"answer": "yes"},
        "JSON": {"word": "sum"},
    }
    return next((json.dumps(reply) for cue, reply in replies.items() if cue in prompt), "yes")


def make(model, target, cells, **options):
    model.replies.clear()
    model.script(*(turn("continue" if n else "act", cell) for n, cell in enumerate(cells)))
    model.script(turn("done", answer="Shown."))
    run = workbench.run_panda("Show the records.", kernel="here", quiet=True, **options)
    derived = shutil.ignore_patterns("report-trace*", ".lock")
    shutil.copytree(run.folder, target, ignore=derived)
    # Imports look at directories of the machine, which a sample should not name.
    for manifest in target.glob("inputs/manifest.jsonl"):
        lines = manifest.read_text().splitlines(keepends=True)
        manifest.write_text(
            "".join(line for line in lines if '"directory"' not in line or str(FOLDER) in line)
        )
    print(target.name, run.result)


def main(target):
    (FOLDER / "resources").mkdir(parents=True)
    os.chdir(FOLDER)
    Path("resources/beacon.md").write_text("# Beacon\n\nThe beacon blinks twice a minute.\n")
    Path("payload.log").write_text("starting\nSegmentation fault (core dumped)\n")
    Path("scan.json").write_text('{"energy": 61.3}')
    os.environ.update(WORKBENCH_HOME=str(FOLDER / "home"), WORKBENCH_EMBEDDING_MODEL="none")
    with ScriptedModel() as model, Library() as library, workbench.demo.start() as demo:
        os.environ.update(model.settings | library.settings)
        demo.monitor.jobs = dict(list(demo.monitor.jobs.items())[:20])  # so that the sample is small
        model.respond = reply_to_a_tool
        exec(BEFORE_THE_RUN, vars(sys.modules["__main__"]))
        shown = [f"shown = {record}\nprint(shown)\nshown" for record in RECORDS]
        make(model, target / "records", [IMPORTED, *shown, *CALLS])
        make(model, target / "asked", ASKED)
        make(model, target / "capped", [*CAPPED, "print('never run')"], max_cells=len(CAPPED))
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
