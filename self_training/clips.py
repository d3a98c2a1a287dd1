"""Short clips, and the overlapping blocks of long recordings that they are cut from."""

import hashlib
import heapq
from collections.abc import Container, Iterable, Iterator
from enum import StrEnum
from itertools import count
from typing import NamedTuple

import numpy as np

from earmark.audio.decoding import SILENT_RMS, Samples
from earmark.device.host.chunks import as_float, as_pcm
from earmark.device.stages.features import SAMPLE_RATE

BLOCK_S, OVERLAP_S = 120, 5
LEAD_S, TAIL_S = 0.6, 0.4
"""A clip has at least this much of the sound around its word, as the encoder will hear that too."""
CELL_SAMPLES = SAMPLE_RATE // 5
"""Clips are cut on a grid of these, so that two clips of one place have cells in common."""

MOST_OCCURRENCES, MOST_OTHERS, MOST_UNSURE = 80, 80, 30
"""Of the clips that one run labels."""


class Judgement(StrEnum):
    KEYWORD = "keyword"
    OTHER = "other"
    UNSURE = "unsure"


class Clip(NamedTuple):
    source: str
    start_s: float
    end_s: float
    """Of the word, in the source."""
    pcm: bytes

    @property
    def samples(self) -> Samples:
        return as_float(np.frombuffer(self.pcm, "<i2"), self.source)

    @property
    def is_silent(self) -> bool:
        return bool(np.ptp(self.samples) < SILENT_RMS)

    def is_among(self, fingerprints: Container[str]) -> bool:
        """Whether its word lies within a clip that has these fingerprints."""
        own = self.fingerprints
        return bool(own) and own[len(own) // 2] in fingerprints

    @property
    def fingerprints(self) -> list[str]:
        """One for each cell. They tell a place by its sound, whatever its file has been renamed to."""
        cells = (self.pcm[at : at + 2 * CELL_SAMPLES] for at in range(0, len(self.pcm), 2 * CELL_SAMPLES))
        return [hashlib.blake2b(cell, digest_size=6).hexdigest() for cell in cells if len(set(cell)) > 2]


def cut_whole(source: str, samples: Samples) -> Clip:
    return Clip(source, 0.0, len(samples) / SAMPLE_RATE, as_pcm(samples))


class Labelled(NamedTuple):
    clip: Clip
    label: Judgement
    by_user: bool = False


class Block(NamedTuple):
    """A stretch of a recording, with some of the stretches on either side."""

    source: str
    start_s: int
    samples: Samples
    is_last: bool

    def owns(self, time_s: float) -> bool:
        """Each moment of a recording belongs to one block. Times count from the block's start."""
        first_s = OVERLAP_S if self.start_s else -np.inf
        return first_s <= time_s and (self.is_last or time_s < BLOCK_S + OVERLAP_S)

    def clip(self, start_s: float, end_s: float) -> Clip:
        first, last = (int(edge * SAMPLE_RATE // CELL_SAMPLES) for edge in (start_s - LEAD_S, end_s + TAIL_S))
        samples = self.samples[max(first, 0) * CELL_SAMPLES : (last + 1) * CELL_SAMPLES]
        return Clip(self.source, self.start_s + max(start_s, 0), self.start_s + end_s, as_pcm(samples))


def blocks(source: str, pieces: Iterable[Samples]) -> Iterator[Block]:
    size, start_s = (BLOCK_S + 2 * OVERLAP_S) * SAMPLE_RATE, 0
    held: list[Samples] = []
    for piece in pieces:
        held.append(piece)
        while sum(map(len, held)) > size:
            samples = np.concatenate(held)
            yield Block(source, start_s, samples[:size], is_last=False)
            held, start_s = [samples[BLOCK_S * SAMPLE_RATE :]], start_s + BLOCK_S
    if held:
        yield Block(source, start_s, np.concatenate(held), is_last=True)


class Best[Item]:
    """Keeps the items with the highest scores, as they go by."""

    def __init__(self, most: int) -> None:
        self._most, self._order = most, count()
        self._heap: list[tuple[float, int, Item]] = []

    def add(self, score: float, item: Item) -> None:
        push = heapq.heappush if len(self._heap) < self._most else heapq.heappushpop
        push(self._heap, (score, -next(self._order), item))

    def ranked(self) -> list[Item]:
        return [item for _, _, item in sorted(self._heap, reverse=True)]
