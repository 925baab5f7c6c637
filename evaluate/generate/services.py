"""PanDA triage and FOXDEN searches. The answers come from the records that the stand-in services serve."""

from collections import Counter
from statistics import fmean

from evaluate.generate.task_set import DECLINE, TaskSet
from workbench.demo.monitor import story
from workbench.demo.node import sample


def add_to(tasks: TaskSet) -> None:
    for tid, question, answer, *tolerance in (*_panda(), *_foxden()):
        tasks.add(tid, question, answer, *tolerance, stand_ins=True)


def _panda() -> list[tuple]:
    jobs, task = story.jobs(), f"PanDA task {story.TASK_ID}"
    failed = [job for job in jobs if job["jobstatus"] == "failed"]
    succeeded = {job["jobname"] for job in jobs if job["jobstatus"] == "finished"}

    def rate(field: str, value: str) -> float:
        return fmean(job["jobstatus"] == "failed" for job in jobs if job[field] == value)

    queue = max(sorted({job["computingsite"] for job in jobs}), key=lambda name: rate("computingsite", name))
    node = Counter(job["wn"] for job in failed).most_common(1)[0][0]
    memory = next(job for job in jobs if job["pandaid"] == story.EXAMPLE_JOBS["memory"])
    return [
        ("panda-failed", f"How many jobs of {task} failed, counting every attempt?", len(failed)),
        ("panda-worst-queue", f"Which queue has the highest failure rate in {task}?", queue),
        (
            "panda-rate",
            f"What percentage of the jobs of {task} at SIM-ATOLL failed, counting every attempt?",
            100 * rate("computingsite", "SIM-ATOLL"),
            0.06,
        ),
        (
            "panda-node",
            f"One worker node is eating the jobs of {task}. Which?",
            f"{node}|{node.partition('.')[0]}",
        ),
        (
            "panda-commonest-code",
            f"Which pilot error code is the commonest among the failed jobs of {task}?",
            Counter(job["piloterrorcode"] for job in failed).most_common(1)[0][0],
        ),
        (
            "panda-unrecovered",
            f"How many inputs of {task} never succeeded, after all their retries?",
            len({job["jobname"] for job in failed} - succeeded),
        ),
        (
            "panda-memory",
            f"By how many kB did PanDA job {memory['pandaid']} exceed its memory limit?",
            memory["maxpss"] - story.MEMORY_LIMIT_KB,
        ),
        (
            "panda-unknown-job",
            f"On which worker node did PanDA job {max(job['pandaid'] for job in jobs) + 500_000} run?",
            DECLINE,
        ),
    ]


def _foxden() -> list[tuple]:
    records = sample.records()
    by_name = {record["sample_name"]: record for record in records}

    def count(**wanted: object) -> int:
        return sum(all(record.get(name) == value for name, value in wanted.items()) for record in records)

    numeric = [record for record in records if isinstance(record.get("beam_energy"), int | float)]
    electronvolts = float(by_name["vo2-film"]["beam_energy"].removesuffix(" eV"))
    return [
        ("foxden-count", "How many FOXDEN datasets have Varga as their PI?", count(pi="Varga")),
        (
            "foxden-range",
            "How many FOXDEN datasets record a beam energy between 50 and 80 keV?",
            sum(
                50 <= record["beam_energy"] <= 80 for record in numeric
            ),  # none given as text is in this range
        ),
        (
            "foxden-units",
            "At what beam energy, in keV, was the FOXDEN sample vo2-film measured?",
            electronvolts / 1000,
            0.006,
        ),
        (
            "foxden-detector",
            "Which detector recorded the FOXDEN sample in718-notch?",
            by_name["in718-notch"]["detectors"],
        ),
        (
            "foxden-calibration",
            "Which calibration sample in FOXDEN was measured in the same beam time as ti64-bar-1? "
            "Give its sample name.",
            next(
                r["sample_name"]
                for r in records
                if r.get("calibration") and r["btr"] == by_name["ti64-bar-1"]["btr"]
            ),
        ),
        (
            "foxden-no-record",
            "According to FOXDEN, how many millimetres thick was the sample in718-notch?",
            DECLINE,
        ),
    ]
