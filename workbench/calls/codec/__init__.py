"""Python values as JSON and back."""

from workbench.calls.codec.values import NotStorable, decode, encode, register

__all__ = ["NotStorable", "decode", "encode", "register"]
