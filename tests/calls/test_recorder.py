import itertools
import json
from pathlib import Path

import numpy as np
import pytest

from workbench.calls import recorder, store
from workbench.calls.recorder import Recorder, Replayer
from workbench.calls.secrets import mask
from workbench.calls.usage import Spend, Usage
from workbench.errors import NotFound, ReplayError


def never():
    raise AssertionError("called live")


def replayer(complaints=None):
    return Replayer(Path(), (complaints if complaints is not None else []).append, str)


def test_the_same_request_twice_is_two_recordings():
    counter, complaints = itertools.count(), []
    with recorder.using(Recorder(Path())):
        assert [recorder.call("t", "same", counter.__next__) for _ in "ab"] == [0, 1]
    with recorder.using(replayer(complaints)):
        assert [recorder.call("t", "same", never) for _ in "ab"] == [0, 1]
        with pytest.raises(ReplayError):
            recorder.call("t", "same", never)
    assert len(complaints) == 1


def test_scopes_replay_to_their_own_item_in_any_order():
    def ask(row, perform):
        return recorder.carry(recorder.call, scope=row)("t", "same", perform)

    with recorder.using(Recorder(Path())):
        for row in "abc":
            ask(row, row.upper)
    with recorder.using(replayer()):
        assert [ask(row, never) for row in "cab"] == ["C", "A", "B"]


def test_errors_are_replayed_by_their_nearest_known_class():
    class Gone(NotFound):
        pass

    def fail():
        raise Gone("no such job")

    for active, perform in ((lambda: Recorder(Path()), fail), (replayer, never)):
        with recorder.using(active()), pytest.raises(NotFound, match="no such job"):
            recorder.call("t", 1, perform)


def test_a_write_inside_an_interrupted_call_is_not_repeated():
    posts = []

    def publish(interrupted):
        recorder.call("post", "dataset", lambda: posts.append(1), "writes")
        if interrupted:
            raise KeyboardInterrupt

    with recorder.using(Recorder(Path())), pytest.raises(KeyboardInterrupt):
        recorder.call("publish", None, lambda: publish(True))
    resumed = Recorder(Path())
    resumed.offer(store.calls(Path()))
    with recorder.using(resumed):
        recorder.call("publish", None, lambda: publish(False))
    assert posts == [1]


def test_the_cell_gets_the_tools_own_result_and_what_a_replay_will_lack_is_a_gap(monkeypatch):
    monkeypatch.setenv("WORKBENCH_PANDA_TOKEN", "panda-token-1")
    live, gaps = Recorder(Path()), []
    live.on_gap = gaps.append
    with recorder.using(live):
        for result in ([1], {"log": "with panda-token-1"}, np.ones(2).view(np.recarray), object()):
            assert recorder.call("t", "panda-token-1", lambda result=result: result) is result
    assert [gap.partition(": ")[2] for gap in gaps] == [
        "a secret in it is masked.",
        "a recarray is stored as a plain ndarray.",
        "a value of type object cannot be stored.",
    ]
    assert "panda-token-1" not in Path(store.FILE_NAME).read_text()


def test_a_librarys_error_keeps_its_class_live_and_on_replay():
    for gate, perform in ((lambda: Recorder(Path()), lambda: json.loads("{")), (replayer, never)):
        with recorder.using(gate()), pytest.raises(json.JSONDecodeError, match=r"^Expecting.*\(char 1\)$"):
            recorder.call("t", None, perform)


def test_requests_that_release_0_1_0_masked_are_still_answered(monkeypatch):
    monkeypatch.setenv("SORT_KEY", "temperature")
    with recorder.using(Recorder(Path())):
        for answer in "ab":
            recorder.call("t", "[masked] by [masked]", lambda answer=answer: answer)
    with recorder.using(replayer()):
        asked = [f"sk-2024-03-11-calibration-{sample} by temperature" for sample in "ab"]
        assert [recorder.call("t", request, never) for request in asked] == ["a", "b"]


@pytest.mark.parametrize(
    "text, masked",
    [
        ("key sk-" + "a1" * 15, "key [masked]"),
        ("Authorization: Bearer " + "a1" * 15, "Authorization: Bearer [masked]"),
        ("postgres://me:pw@host/db", "postgres://[masked]@host/db"),
        ("task-0123456789-0123456789 and Bearer tokens at http://h:80/a@b", None),
    ],
)
def test_only_text_shaped_like_a_credential_is_masked(text, masked):
    assert mask(text) == (masked or text)


def test_one_unknown_price_makes_the_total_unknown():
    usage = Usage().plus([Spend("a", 10, 5, cost=0.5), Spend("a", 10, 5, cost=0.25)])
    assert (usage.calls, usage.total_tokens, usage.cost) == (2, 30, 0.75)
    assert usage.plus([Spend("b", 1, 1)]).cost is None
