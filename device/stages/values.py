"""The named arrays that stages and their host share.

A back end knows them only by name. The stages see them as named tuples, so that a wrong name is a type error.
"""

from collections.abc import Callable
from enum import StrEnum, auto
from typing import NamedTuple

from earmark.device.stages.ops import Array

type Values = dict[str, Array]
type Stage = Callable[[Values], Values]
"""It reads the values that it needs, and returns those that it makes or replaces."""


class Port(StrEnum):
    """The values that a host sets or reads. docs/exports.md describes them."""

    AUDIO = auto()
    SHORT_AUDIO = auto()
    RATES = auto()
    SWITCHES = auto()
    FLOORS = auto()
    TEAMS = auto()
    COMPETE = auto()
    BLOB = auto()
    SLOT = auto()
    SILENCE_BLOCKS = auto()
    STATUS = auto()
    PENDING = auto()
    WAITING = auto()
    HURRY = auto()
    CANDIDATE = auto()
    DETECTION = auto()
    CURVE = auto()


def named(fields: NamedTuple, suffix: str = "") -> Values:
    return {name + suffix: value for name, value in zip(fields._fields, fields, strict=True)}


def read[T: NamedTuple](kind: type[T], values: Values, suffix: str = "") -> T:
    return kind._make([values[name + suffix] for name in kind._fields])
