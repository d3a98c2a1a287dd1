"""The default method, through its public functions."""

from collections.abc import Sequence
from math import log10

import numpy as np

import earmark
from benchmarks.paper.material import seconds
from benchmarks.paper.systems import Clip, Take, Takes
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import NEVER, Array
from earmark.device.stages.scores import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.trainer.takes.reading import MAX_TAKES, read_takes

SILENCE_S, HISS = 0.6, 1e-4


def _between_silences(clip: Clip) -> Array:
    padded = np.pad(clip.samples, seconds(SILENCE_S))
    return padded + np.random.default_rng(0).normal(0, HISS, len(padded)).astype(np.float32)


class Default:
    """It brings its own negatives, and learns from words alone, so it uses none of the training sentences."""

    threshold = -log10(DEFAULT_FALSE_ALARMS_PER_HOUR)

    def __init__(self) -> None:
        self._base = earmark.Base.load()

    def _is_accepted(self, take: Array) -> bool:
        try:
            return bool(read_takes(self._base.model.front, take, SAMPLE_RATE))
        except earmark.EarmarkError:
            return False

    def _recordings(self, takes: Sequence[Take]) -> list[Array]:
        """A take that enrolment refuses is dropped, and not replaced."""
        return list(filter(self._is_accepted, (_between_silences(take.alone) for take in takes[:MAX_TAKES])))

    def spot(self, sets: Sequence[Takes], negatives: Sequence[Clip], tests: Sequence[Clip]) -> list[Array]:
        """A sentence's score is that of its best candidate, in one white-listed Spotter. `classify` gives those."""
        # The same first ten takes make the same keyword.
        kept = [[tuple(own[:MAX_TAKES]) for own in takes.values()] for takes in sets]
        rows = {takes: row for row, takes in enumerate(dict.fromkeys(takes for own in kept for takes in own))}
        keywords = [
            earmark.enroll(str(row), self._recordings(takes), base=self._base, in_sentences=True)
            for takes, row in rows.items()
        ]
        choices = earmark.classify(keywords, [test.samples for test in tests])
        best = np.array([[choice.scores.get(keyword.name, NEVER) for choice in choices] for keyword in keywords])
        return [best[[rows[takes] for takes in own]] for own in kept]

    def classify(self, takes: Takes, tests: Sequence[Take]) -> list[str | None]:
        keywords = earmark.enroll_set({name: self._recordings(own) for name, own in takes.items()}, base=self._base)
        return [choice.closest for choice in earmark.classify(keywords, [test.alone.samples for test in tests])]
