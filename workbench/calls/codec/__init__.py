"""Python values as JSON and back."""

from workbench.calls.codec.values import (
    MASKED,
    NotStorable,
    Packing,
    Places,
    TooLarge,
    decode,
    encode,
    register,
)

__all__ = ["MASKED", "NotStorable", "Packing", "Places", "TooLarge", "decode", "encode", "register"]
