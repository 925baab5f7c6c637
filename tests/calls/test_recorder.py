import itertools
from pathlib import Path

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


def test_a_result_is_masked_before_the_cell_sees_it(monkeypatch):
    monkeypatch.setenv("WORKBENCH_PANDA_TOKEN", "panda-token-1")
    with recorder.using(Recorder(Path())):
        assert recorder.call("t", "panda-token-1", lambda: {"log": "with panda-token-1"}) == {
            "log": "with [masked]"
        }
    assert "panda-token-1" not in Path(store.FILE_NAME).read_text()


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
