"""`@storable`: dataclasses as tools' results, which can gain fields and be reworded without failing stored runs."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, TypeVar

from workbench.calls import codec, recorder

Class = TypeVar("Class", bound=type[Any])


def storable(name: str, *, added: tuple[str, ...] = (), reworded: bool = False) -> Callable[[Class], Class]:
    """Let a dataclass be a tool's result. `name` goes into run folders, so it must never change.

    In a run its `repr` and `str` are recorded, and a replay gives that text back.

    Args:
        added: the fields that are newer than the record. Each is stored only when it is not at its default,
            so that an old record, as part of a request, still finds its recording.
        reworded: whether it prints otherwise than in release 0.1.0, whose runs did not keep a record's text.
    """

    def register(cls: Class) -> Class:
        fields = {field.name: field for field in dataclasses.fields(cls) if field.init}
        defaults = {key: codec.encode(_default(fields[key])) for key in added}

        def store(record: Any) -> dict[str, Any]:
            unset = {key for key in added if codec.encode(getattr(record, key)) == defaults[key]}
            return {key: getattr(record, key) for key in fields if key not in unset}

        def load(stored: dict[str, Any]) -> Any:
            return cls(**{key: stored[key] for key in fields if key in stored})

        codec.register(name, cls, store, load)
        for method in ("__repr__", "__str__"):
            setattr(cls, method, _recorded(getattr(cls, method), [name, method], reworded))
        return cls

    return register


def _default(field: dataclasses.Field[Any]) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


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

    # By this, pprint knows the repr that `dataclass` wrote.
    as_recorded.__wrapped__ = getattr(render, "__wrapped__", render)
    return as_recorded


def _data(record: Any) -> dict[str, Any] | None:
    """The stored fields, but for those with `compare=False`, such as timings. None if it has no stored form."""
    ignored = {field.name for field in dataclasses.fields(record) if not field.compare}
    try:
        return {name: value for name, value in codec.encode(record)["value"].items() if name not in ignored}
    except (codec.NotStorable, RecursionError):
        return None
