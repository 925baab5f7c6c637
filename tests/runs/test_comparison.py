import pytest

from workbench.kernel.outputs import Outcome, Output
from workbench.runs.checks import compare, incidental
from workbench.runs.history import Cell

TIMED = "t = time.perf_counter()"


def differs(old, new, code="pass"):
    cells = [
        Cell(1, code, None, outputs=[Output(kind="stdout", text=t)], outcome=Outcome(status="ok"))
        for t in (old, new)
    ]
    found = compare.differences(*cells, same_pixels=True, timed=bool(incidental.timed_cells(cells)))
    return any(not isinstance(difference, compare.Excused) for difference in found)


@pytest.mark.parametrize(
    "old, new, code",
    [
        ("<X at 0x7f01>", "<X at 0x7fab>", "pass"),
        ("/tmp/tmpab_12cd3/x", "/var/tmp/workbench-replay-abcd1234/var/tmp/tmpzz_99xx1/x", "pass"),
        ("/data/x.csv", "/tmp/workbench-replay-abcd1234/data/x.csv", "pass"),
        ("<workbench cell 1 c58496c3>:4: odd", "/tmp/ipykernel_2/3839606765.py:4: odd", "pass"),
        ("/a/env/lib/site-packages/x.py:4: odd", "/usr/lib/dist-packages/x.py:4: odd", "pass"),
        ("Wall time: 3 ms", "Wall time: 41 ms", "%time f()"),
        ("mean 4, took 0.31 s", "mean 4, took 1.2 s", TIMED),
        ("elapsed: 0.31", "elapsed: 0.5", TIMED),
        ("0.00123456789", "0.0456789012", f"{TIMED}\nprint(time.perf_counter() - t)"),
        ("at 2026-01-01 10:00:00.5", "at 2026-02-02 11:11:11.25", "print(datetime.now())"),
        ("0.30000000000000004", "0.30000000000000010", "pass"),
    ],
)
def test_incidental_changes_are_no_difference(old, new, code):
    assert not differs(old, new, code)


@pytest.mark.parametrize(
    "old, new, code",
    [
        ("median wall time 3.2 s", "median wall time 3.3 s", "print(jobs.walltime.median())"),
        ("mean 4, took 0.31 s", "mean 5, took 0.31 s", TIMED),
        ("0.3000001000000000", "0.3000002000000000", "pass"),
        ("half-life 580 s", "half-life 590 s", "print(t.is_monotonic_increasing)"),
        ("flags 0x10", "flags 0x11", "pass"),
        ("a", "a\nb", "pass"),
    ],
)
def test_results_that_look_incidental_are_still_compared(old, new, code):
    assert differs(old, new, code)
