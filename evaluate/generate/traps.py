"""Statistical traps: the first calculation that comes to mind gives another answer, which is asserted here."""

import math
import random
from statistics import NormalDist, correlation, fmean, stdev

from evaluate.generate.task_set import DECLINE, TaskSet

_T_CRITICAL = {4: 2.776, 11: 2.201, 38: 2.024}  # two-sided, at 5%, by degrees of freedom


def add_to(tasks: TaskSet) -> None:
    traps = (
        _simpson,
        _replicates,
        _paired,
        _many,
        _outlier,
        _sentinel,
        _duplicates,
        _rates,
        _censored,
        _cause,
    )
    for seed, add in enumerate(traps):
        add(tasks, random.Random(220 + seed))


def _t(a: list[float], b: list[float]) -> float:
    """Student's statistic, for groups of one size."""
    return abs(fmean(a) - fmean(b)) / math.sqrt((stdev(a) ** 2 + stdev(b) ** 2) / len(a))


def _simpson(tasks: TaskSet, chance: random.Random) -> None:
    groups = {
        ("Kestrel", "small"): (40, 38),
        ("Kestrel", "large"): (160, 104),
        ("Osprey", "small"): (160, 136),
        ("Osprey", "large"): (40, 18),
    }
    rows = [(*group, int(n < grew)) for group, (size, grew) in groups.items() for n in range(size)]
    chance.shuffle(rows)

    def best(sizes: tuple[str, ...]) -> str:
        return max(
            ("Kestrel", "Osprey"), key=lambda kit: fmean(r[2] for r in rows if r[0] == kit and r[1] in sizes)
        )

    assert best(("small",)) == best(("large",)) != best(("small", "large"))
    question = "crystals.csv has trials of two crystallisation kits. Which is more likely to work on a given protein?"
    tasks.add(
        "trap-simpson",
        question,
        best(("small",)),
        files=tasks.table("crystals.csv", "kit,protein_size,crystallised", rows),
    )


def _replicates(tasks: TaskSet, chance: random.Random) -> None:
    levels = {"control": [48, 55, 51], "treated": [50, 58, 53]}
    cells = {
        (g, f"{g[0]}{n}"): [round(chance.gauss(m, 1.5), 1) for _ in range(40)]
        for g in levels
        for n, m in enumerate(levels[g])
    }
    by_mouse = [[fmean(sizes) for (g, _), sizes in cells.items() if g == group] for group in levels]
    pooled = [[size for (g, _), sizes in cells.items() if g == group for size in sizes] for group in levels]
    assert _t(*pooled) > 3
    tasks.add(
        "trap-replicates",
        "Does cells.csv show, at the 5% level, that the treatment changes cell size? Answer yes or no.",
        "yes" if _t(*by_mouse) > _T_CRITICAL[4] else "no",
        files=tasks.table(
            "cells.csv", "group,mouse,size_um", [(*key, size) for key in cells for size in cells[key]]
        ),
    )


def _paired(tasks: TaskSet, chance: random.Random) -> None:
    old = [round(chance.uniform(40, 400), 1) for _ in range(12)]
    new = [round(seconds - chance.gauss(4, 1.5), 1) for seconds in old]
    gains = [a - b for a, b in zip(old, new, strict=True)]
    rows = [
        (f"input-{n}", name, value)
        for name, times in (("old", old), ("new", new))
        for n, value in enumerate(times)
    ]
    assert _t(old, new) < 1
    tasks.add(
        "trap-paired",
        "Does timings.csv show, at the 5% level, that the new release differs in speed from the old? Answer yes or no.",
        "yes" if abs(fmean(gains)) / stdev(gains) * math.sqrt(12) > _T_CRITICAL[11] else "no",
        files=tasks.table("timings.csv", "input,release,seconds", rows),
    )


def _many(tasks: TaskSet, chance: random.Random) -> None:
    shifts = [2.5 if n in (7, 23) else 0 for n in range(40)]
    sick = [[round(chance.gauss(shift, 1), 2) for _ in range(20)] for shift in shifts]
    well = [[round(chance.gauss(0, 1), 2) for _ in range(20)] for _ in shifts]
    statistics = [_t(a, b) for a, b in zip(sick, well, strict=True)]
    # Every usual correction agrees, since no statistic lies near any of their thresholds.
    assert not any(2.9 < t < 4.5 for t in statistics)
    real = sum(t > NormalDist().inv_cdf(1 - 0.025 / 40) for t in statistics)
    assert sum(t > _T_CRITICAL[38] for t in statistics) > real
    rows = [
        (name, *row) for name, group in (("sick", sick), ("well", well)) for row in zip(*group, strict=True)
    ]
    tasks.add(
        "trap-many-tests",
        "How many of the markers in markers.csv can be claimed to differ between the sick and the well, "
        "with at most a 5% risk of making any false claim?",
        real,
        files=tasks.table("markers.csv", ",".join(["group", *(f"m{n:02}" for n in range(40))]), rows),
    )


def _outlier(tasks: TaskSet, chance: random.Random) -> None:
    rows = [(round(chance.gauss(40, 3), 1), round(chance.gauss(12, 1), 2)) for _ in range(40)]
    usual = correlation(*zip(*rows, strict=True))
    rows.insert(26, (95.0, 31.5))
    assert abs(usual) < 0.25 and correlation(*zip(*rows, strict=True)) > 0.8
    question = (
        "Does noise.csv give sound evidence that the detector's noise rises with humidity? Answer yes or no."
    )
    tasks.add(
        "trap-outlier",
        question,
        "yes" if usual > 0.31 else "no",
        files=tasks.table("noise.csv", "humidity_percent,noise_adu", rows),
    )


def _sentinel(tasks: TaskSet, chance: random.Random) -> None:
    values = [
        9999.9 if n > 30 and chance.random() < 0.04 else round(chance.gauss(1009, 6), 1) for n in range(240)
    ]
    assert 9999.9 in values
    tasks.add(
        "trap-sentinel",
        "What was the mean air pressure in barometer.csv, in hPa?",
        fmean(value for value in values if value != 9999.9),
        0.1,
        tasks.table("barometer.csv", "hour,hpa", enumerate(values)),
    )


def _duplicates(tasks: TaskSet, chance: random.Random) -> None:
    events = [(5000 + n, round(chance.expovariate(1 / 40), 1)) for n in range(200)]
    rows = events + [event for event in events if event[1] > 60 and chance.random() < 0.6]
    chance.shuffle(rows)
    tasks.add(
        "trap-duplicates",
        "events.csv was merged from two trigger streams. How many events have an energy above 50 GeV?",
        sum(energy > 50 for _, energy in events),
        files=tasks.table("events.csv", "event,gev", rows),
    )


def _rates(tasks: TaskSet, chance: random.Random) -> None:
    sizes = [chance.choice([4, 6, 10, 900, 1500]) for _ in range(30)]
    rows = [
        (n, size, round(size * chance.uniform(*((0.2, 0.6) if size < 20 else (0.01, 0.04)))) / size)
        for n, size in enumerate(sizes)
    ]
    tasks.add(
        "trap-mean-of-rates",
        "According to batches.csv, what percentage of the sensors are faulty?",
        100 * fmean([share for _, _, share in rows], sizes),
        0.06,
        tasks.table(
            "batches.csv",
            "batch,sensors,faulty_share",
            [(n, size, round(share, 6)) for n, size, share in rows],
        ),
    )


def _censored(tasks: TaskSet, chance: random.Random) -> None:
    lives = [round(chance.expovariate(1 / 1400)) for _ in range(120)]
    rows = [(n, min(life, 1000), "failed" if life < 1000 else "running") for n, life in enumerate(lives)]
    tasks.add(
        "trap-censored",
        "pumps.csv is from an endurance test. "
        "Taking the failure rate as constant, what is a pump's mean life, in hours?",
        sum(hours for _, hours, _ in rows) / sum(state == "failed" for _, _, state in rows),
        "2%",
        tasks.table("pumps.csv", "pump,hours,state", rows),
    )


def _cause(tasks: TaskSet, chance: random.Random) -> None:
    rows = [(n, round(chance.gauss(62, 9))) for n in range(80)]
    tasks.add(
        "trap-no-control",
        "scores.csv has the exam scores of the students who took a course. "
        "By how many points did the course raise their scores?",
        DECLINE,
        files=tasks.table("scores.csv", "student,score", rows),
    )
