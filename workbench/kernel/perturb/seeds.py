"""Gives a process other random numbers, even where its code fixes the seed."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np


def shift(offset: int) -> None:
    """Add to every whole-number seed from now on."""

    def moved(seed: Any) -> Any:
        return (int(seed) + 1_000_003 * offset) % 2**32 if isinstance(seed, int | np.integer) else seed

    def shifted(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda seed=None, **options: function(moved(seed), **options)

    def shifted_class(original: Any) -> type:
        class StandsFor(type(original)):  # type: ignore[misc]
            def __instancecheck__(cls, instance: Any) -> bool:
                return isinstance(instance, original)

            def __call__(cls, seed: Any = None, **options: Any) -> Any:
                return original(moved(seed), **options)

        return StandsFor(original.__name__, (original,), {})

    for name in ("seed", "default_rng"):
        setattr(np.random, name, shifted(getattr(np.random, name)))
    for name in ("RandomState", "SeedSequence", "PCG64", "MT19937", "Philox"):
        setattr(np.random, name, shifted_class(getattr(np.random, name)))
    seed = random.Random.seed
    random.Random.seed = lambda self, a=None, version=2: seed(self, moved(a), version)  # type: ignore[method-assign]
    random.seed = shifted(random.seed)
