"""Everyday analysis: fits, joins, untidy files and counting."""

import json
import math
import random
from collections import Counter
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import fmean, linear_regression, median

from evaluate.generate.task_set import DECLINE, TaskSet


def add_to(tasks: TaskSet) -> None:
    for seed, add in enumerate((_decay, _peak, _arrhenius, _transfers, _join, _gaps, _nested, _weighted)):
        add(tasks, random.Random(100 + seed))
    ways = Counter([0])
    for _ in range(8):
        ways = sum(
            (Counter({total + face: n for total, n in ways.items()}) for face in range(1, 7)), Counter()
        )
    tasks.add(
        "data-dice",
        "What is the exact probability that eight fair dice sum to 35 or more? Give it as a decimal.",
        sum(n for total, n in ways.items() if total >= 35) / 6**8,
        0.0001,
    )


def _decay(tasks: TaskSet, chance: random.Random) -> None:
    half_life = round(chance.uniform(30, 45), 1)  # the gold answer is the value that made the data
    means = {t: 9000 * 0.5 ** (t / half_life) + 400 for t in range(0, 300, 3)}
    rows = [(t, round(chance.gauss(mean, math.sqrt(mean)))) for t, mean in means.items()]
    counts = tasks.table("decay.csv", "seconds,counts", rows)
    question = "decay.csv has a counter's readings near a decaying source. What is the half-life, in seconds?"
    tasks.add("data-half-life", question, half_life, "2%", counts)
    question = "From decay.csv, what was the source's activity at the start, in becquerels?"
    tasks.add("data-activity", question, DECLINE, files=counts)  # the counter's efficiency is unknown


def _peak(tasks: TaskSet, chance: random.Random) -> None:
    centre, sigma = chance.uniform(28.3, 28.6), chance.uniform(0.05, 0.08)
    angles = [round(27.5 + step / 100, 2) for step in range(200)]
    means = [5000 * math.exp(-(((a - centre) / sigma) ** 2) / 2) + 900 - 150 * (a - 27.5) for a in angles]
    rows = [(a, round(chance.gauss(m, math.sqrt(m)))) for a, m in zip(angles, means, strict=True)]
    tasks.add(
        "data-peak-width",
        "What is the full width at half maximum of the diffraction peak in scan.csv, in degrees?",
        2 * math.sqrt(2 * math.log(2)) * sigma,
        "3%",
        tasks.table("scan.csv", "two_theta,counts", rows),
    )


def _arrhenius(tasks: TaskSet, chance: random.Random) -> None:
    gas = 8.314462618
    rows = [
        (c, float(f"{2e9 * math.exp(-63_500 / gas / (c + 273.15) + chance.gauss(0, 0.02)):.4g}"))
        for c in range(10, 95, 5)
    ]
    slope = linear_regression([1 / (c + 273.15) for c, _ in rows], [math.log(k) for _, k in rows]).slope
    question = "What activation energy, in kJ/mol, do the rate constants in rates.csv give?"
    tasks.add(
        "data-activation",
        question,
        -slope * gas / 1000,
        "2%",
        tasks.table("rates.csv", "celsius,k_per_s", rows),
    )


def _transfers(tasks: TaskSet, chance: random.Random) -> None:
    rows = [
        (n, round(chance.uniform(1, 900), 1), chance.choice(["MB", "GB", "MB", "kB"])) for n in range(120)
    ]
    lines = ["Transfer log, exported for the weekly meeting", "", "transfer;size;unit"]
    lines += [f"{n};{str(size).replace('.', ',')};{unit}" for n, size, unit in rows]
    tasks.add(
        "data-units",
        "How many gigabytes were moved in all, according to transfers.csv? The prefixes are decimal.",
        math.fsum(size * {"kB": 1e-6, "MB": 1e-3, "GB": 1}[unit] for _, size, unit in rows),
        "0.05%",
        tasks.text("data/transfers.csv", "\n".join(lines) + "\n"),
    )


def _join(tasks: TaskSet, chance: random.Random) -> None:
    alloys = {f"S{n:03}": chance.choice(["brass", "bronze", "steel"]) for n in range(60)}
    hardness = {name: round(chance.gauss(210 if a == "steel" else 120, 25), 1) for name, a in alloys.items()}
    typed = [(chance.choice([name, name.lower(), f"{name} "]), value) for name, value in hardness.items()]
    chance.shuffle(typed)
    files = [
        tasks.table("samples.csv", "sample,alloy", alloys.items()),
        tasks.table("hardness.csv", "sample,vickers", typed),
    ]
    tasks.add(
        "data-join",
        "What is the mean Vickers hardness of the bronze samples? See samples.csv and hardness.csv.",
        fmean(value for name, value in hardness.items() if alloys[name] == "bronze"),
        0.06,
        ";".join(files),
    )


def _gaps(tasks: TaskSet, chance: random.Random) -> None:
    times = [datetime(2025, 5, 4, 18)]
    for n in range(150):
        times.append(
            times[-1]
            + timedelta(minutes=chance.randrange(30, 55) if n % 41 == 40 else chance.randrange(2, 9))
        )
    offsets = [chance.choice([0, 2, -4]) for _ in times]
    rows = [
        (f"{t + timedelta(hours=h):%Y-%m-%dT%H:%M}{h:+03}:00",) for t, h in zip(times, offsets, strict=True)
    ]
    chance.shuffle(rows)
    tasks.add(
        "data-longest-gap",
        "heartbeats.csv has the times at which a service answered. What was its longest silence, in minutes?",
        max((b - a).seconds // 60 for a, b in pairwise(times)),
        files=tasks.table("heartbeats.csv", "time", rows),
    )


def _nested(tasks: TaskSet, chance: random.Random) -> None:
    runs = [
        {
            "run": n,
            "quality": {"good": chance.random() < 0.7},
            "spills": [{"events": chance.randrange(900)} for _ in range(chance.randrange(4))],
        }
        for n in range(50)
    ]
    tasks.add(
        "data-nested",
        "In runs.jsonl, what is the median number of events in a run, among all the runs of good quality?",
        median(sum(spill["events"] for spill in run["spills"]) for run in runs if run["quality"]["good"]),
        files=tasks.text("data/runs.jsonl", "".join(f"{json.dumps(run)}\n" for run in runs)),
    )


def _weighted(tasks: TaskSet, chance: random.Random) -> None:
    errors = [chance.choice([0.2, 0.5, 3.0, 6.0]) for _ in range(14)]
    rows = [(f"lab-{n}", round(chance.gauss(879.4, error), 2), error) for n, error in enumerate(errors)]
    tasks.add(
        "data-combine",
        "lifetimes.csv has independent measurements of one lifetime. What is the best combined value, in seconds?",
        fmean([value for _, value, _ in rows], [error**-2 for error in errors]),
        0.06,
        tasks.table("lifetimes.csv", "laboratory,seconds,standard_error", rows),
    )
