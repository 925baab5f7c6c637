"""Writes the bundled task sets and their data: `python -m evaluate.generate [FOLDER]`.

All the data are simulated, from fixed seeds. Each gold answer is computed here from the data as stored,
with the standard library, and never with the tools that the tasks put to the test.
"""

import sys
from pathlib import Path

from evaluate.generate import analysis, documents, services, tiny, traps
from evaluate.generate.task_set import TaskSet


def main(root: Path) -> None:
    for name, topics in {"tiny": [tiny], "standard": [analysis, traps, services, documents]}.items():
        tasks = TaskSet(root / name)
        for topic in topics:
            topic.add_to(tasks)
        tasks.save()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent)
