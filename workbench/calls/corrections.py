"""Lets a run of release 0.1.0 replay as it ran, where a later release corrected what a tool does."""

from workbench.calls import recorder


def applies(correction: str) -> bool:
    """Whether to behave in the corrected way: always, except in the replay of a run that lacks its record.

    Ask only where the two behaviours differ. The name goes into run folders, so it must never change.
    """
    return recorder.call(
        "correction", correction, lambda: not isinstance(recorder.current(), recorder.Replayer), "local"
    )
