"""Python values as JSON and back."""

from workbench.calls.codec.values import NotStorable, decode, encode, storable

__all__ = ["NotStorable", "decode", "encode", "storable"]
