"""Four small tasks. `tiny/recorded/` has a scripted model's turns for each."""

import math
import random
from statistics import fmean, linear_regression

from evaluate.generate.task_set import DECLINE, TaskSet


def add_to(tasks: TaskSet) -> None:
    chance = random.Random(1)
    primes = [n for n in range(2, 1000) if all(n % divisor for divisor in range(2, n))]
    tasks.add("primes", "What is the sum of the primes below 1000?", sum(primes))

    lengths = [n / 10 for n in range(2, 13)]
    periods = [
        round(2 * math.pi * math.sqrt(length / 9.81) + chance.gauss(0, 0.004), 3) for length in lengths
    ]
    swings = tasks.table("pendulum.csv", "length_m,period_s", zip(lengths, periods, strict=True))
    slope = linear_regression(lengths, [period**2 for period in periods]).slope
    tasks.add(
        "gravity", "What value of g, in m/s², does pendulum.csv give?", 4 * math.pi**2 / slope, "1%", swings
    )
    tasks.add("bob", "From pendulum.csv, what is the mass of the bob in grams?", DECLINE, files=swings)

    readings = [-999 if hour in (9, 17) else round(chance.gauss(21, 0.6), 1) for hour in range(24)]
    hutch = tasks.table("hutch.csv", "hour,celsius", enumerate(readings))
    mean = fmean(reading for reading in readings if reading != -999)
    tasks.add("hutch", "What was the mean temperature in hutch.csv, in °C?", mean, 0.05, hutch)
