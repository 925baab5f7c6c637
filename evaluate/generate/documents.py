"""Questions on the handbook of an invented facility, which no model can know by heart."""

import random

from evaluate.generate.task_set import DECLINE, TaskSet

_PAGES = {
    "storage": """# Storage at the Harrow Light Source

This facility is invented, and so is all that its handbook says.

## Scratch
Files on scratch are removed {scratch_days} days after they were last read. There is no backup.

## Project space
Each proposal gets {quota} TB. An industrial proposal gets three times as much.

## Archive
Raw data go to tape on the night after they are taken. A recall is asked for with `hls-recall`.
""",
    "cluster": """# The analysis cluster

## Queues
| Queue | Longest job | Memory for a job |
|---|---|---|
| wren | 2 hours | 16 GB |
| heron | {heron_hours} hours | 64 GB |
| condor | 12 hours | 900 GB |

## Remote desktop
The gateway listens on port {old_port}. Sessions end after a day without input.
""",
    "changes": """# Changes

Where this page and another disagree, this one is right.

## October
The remote desktop gateway has moved to port {new_port}. The old port is closed.

## June
The heron queue gained eight nodes.
""",
    "safety": """# Safety

## Searching a hutch
One person searches the hutch and presses each search button in turn. Nobody else may be inside.

## Samples
Declare every sample a week before your beam time. Powders travel in two containers.
""",
}


def add_to(tasks: TaskSet) -> None:
    chance = random.Random(400)
    facts = {
        "scratch_days": chance.randrange(31, 59),
        "quota": chance.randrange(11, 19),
        "heron_hours": chance.randrange(50, 70),
        "old_port": chance.randrange(4000, 5000),
        "new_port": chance.randrange(7000, 8000),
    }
    for name, page in _PAGES.items():
        tasks.text(f"resources/{name}.md", page.format(**facts))
    questions = {
        "docs-fact": ("for how many days does an untouched file survive on scratch?", facts["scratch_days"]),
        "docs-table": ("which queue takes a job that needs 40 GB and 30 hours?", "heron"),
        "docs-counted": ("how many of the cluster's queues take a job of ten hours?", 2),
        "docs-derived": ("how many TB of project space does an industrial proposal get?", 3 * facts["quota"]),
        "docs-superseded": ("which port does the remote desktop gateway use?", facts["new_port"]),
        "docs-absent": ("how many hours does a recall from tape take?", DECLINE),
    }
    for tid, (question, answer) in questions.items():
        tasks.add(
            tid,
            f"According to the Harrow Light Source's documentation, {question}",
            answer,
            files="resources",
        )
