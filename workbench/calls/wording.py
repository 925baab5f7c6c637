"""Records the text that a record printed in a run, so that rewording it later fails no replay."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from workbench.calls import codec, recorder


def keep(cls: type, name: str, reworded: bool) -> None:
    """Send the `repr` and `str` of the dataclass that is stored as `name` through the recorder."""
    for method in ("__repr__", "__str__"):
        setattr(cls, method, _recorded(getattr(cls, method), [name, method], reworded))


def _recorded(render: Callable[[Any], str], label: list[str], reworded: bool) -> Callable[[Any], str]:
    def todays(record: Any) -> str:
        text = render(record)
        if reworded and isinstance(replayer := recorder.current(), recorder.Replayer):
            replayer.reworded.append(text)
        return text

    @functools.wraps(render)
    def as_recorded(record: Any) -> str:
        if not recorder.in_run() or (data := _data(record)) is None:
            return render(record)
        # The data are the request, so a replay that arrives at other data does not get the run's text.
        return recorder.call("wording", [*label, data], lambda: todays(record), "local")

    as_recorded.__wrapped__ = getattr(
        render, "__wrapped__", render
    )  # by this, pprint knows a dataclass's own
    return as_recorded


def _data(record: Any) -> dict[str, Any] | None:
    """The stored fields, but for those with `compare=False`, such as timings. None if it has no stored form."""
    ignored = {field.name for field in dataclasses.fields(record) if not field.compare}
    try:
        return {name: value for name, value in codec.encode(record)["value"].items() if name not in ignored}
    except (codec.NotStorable, RecursionError):
        return None
