"""What the experiments give a system, and what they ask of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from earmark.device.stages.ops import Array

HISTOGRAM, HMM, DEFAULT = "histogram", "hmm", "default"
TITLES = {HISTOGRAM: "Histogram", HMM: "HMM", DEFAULT: "Default"}


@dataclass(frozen=True, eq=False)
class Clip:
    """Samples that can be a key, so that a system hears each clip once."""

    samples: Array


class Take(NamedTuple):
    """A word: where it is in its sentence, and as a recording of its own."""

    sentence: Clip
    span_s: tuple[float, float]
    alone: Clip


Takes = Mapping[str, Sequence[Take]]


class System(Protocol):
    threshold: float
    """Left to itself, the system accepts a sentence that scores above this."""

    def spot(self, sets: Sequence[Takes], negatives: Sequence[Clip], tests: Sequence[Clip]) -> list[Array]:
        """For each set, [keywords, tests] of scores. The keywords of a set may share their settings."""

    def classify(self, takes: Takes, tests: Sequence[Take]) -> Sequence[str | None]:
        """Which word each test is."""
