"""Refitting a keyword's dial to the user's own audio.

One number is fitted: how many times the base's false alarms the audio gives. That needs little audio, and still
holds roughly when the keyword is enrolled again.
"""

import heapq
import logging
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from earmark.audio.decoding import Samples
from earmark.audio.sources import Sources, streams
from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath
from earmark.device.formats.keyword import Keyword, Room
from earmark.device.host.assembly import assemble, groups_of, loaded
from earmark.device.host.stream import Detection, StreamHost
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.pipeline import Pipeline

MIN_MINUTES = 2
RANKS = np.arange(2, 13)
"""The best false peak is left out, as it varies the most."""
SAME_EVENT_S = 1.0
MAX_STRICTER, MAX_LAXER = 2.0, 1.0
EVIDENCE_HOURS = 0.1
"""A few quiet minutes say little about the day, so the dial is relaxed by at most 1 + hours / this."""
SUSPECT_SCORE, SUSPECT_RARITY, MOST_SUSPECTS = 0.6, 1.1, 2
"""A peak may be the keyword if it scores the first, and the second more than audio of that length would give."""
BLOCK_FRAMES = 48
Stream = tuple[str, Iterable[Samples]]

_log = logging.getLogger("earmark")


class _Peak(NamedTuple):
    score: float
    place: str


def plain_spotter(keyword: Keyword, candidates: bool = False) -> StreamHost:
    """On NumPy, in long blocks."""
    return StreamHost(
        assemble([keyword], Pipeline(groups_of([keyword]), block_frames=BLOCK_FRAMES)), candidates=candidates
    )


class _Search:
    def __init__(self, keyword: Keyword) -> None:
        self._spotter, self.hours = plain_spotter(keyword, candidates=True), 0.0

    def _candidates(self, pieces: Iterable[Samples]) -> Iterator[Detection]:
        for piece in pieces:
            self.hours += len(piece) / SAMPLE_RATE / 3600
            yield from self._spotter.process(piece)
        yield from self._spotter.flush()

    def peaks(self, label: str, pieces: Iterable[Samples]) -> Iterator[_Peak]:
        """The best of each run of candidates that would be one alarm."""
        best = None
        for found in self._candidates(pieces):
            if best and found.end - best.end > SAME_EVENT_S:
                yield _Peak(best.score, f"{label} at {best.start:.1f} s")
                best = None
            best = found if not best or found.score > best.score else best
        if best:
            yield _Peak(best.score, f"{label} at {best.start:.1f} s")


def fit_room(keyword: Keyword, audio: Iterable[Stream]) -> Room:
    search = _Search(keyword.in_room(None))
    best = heapq.nlargest(
        int(RANKS[-1]) + MOST_SUSPECTS + 1, (peak for stream in audio for peak in search.peaks(*stream))
    )
    if (minutes := 60 * search.hours) < MIN_MINUTES:
        raise EarmarkError(
            f"{minutes:.1f} minutes of audio are too few to calibrate on; give at least {MIN_MINUTES}, better 30. "
            "A false trigger goes in through `enroll --negatives`"
        )
    laxest = -min(MAX_LAXER, math.log10(1 + search.hours / EVIDENCE_HOURS))
    suspects = [
        peak.place for peak in best if peak.score > max(SUSPECT_SCORE, math.log10(search.hours) + SUSPECT_RARITY)
    ]
    scores = np.array([peak.score for peak in best[len(suspects) :]] + [-np.inf] * RANKS[-1])[RANKS - 1]
    shift = float(np.mean(np.maximum(scores + np.log10((RANKS - 0.45) / search.hours), laxest)))
    if shift > MAX_STRICTER or len(suspects) > MOST_SUSPECTS:
        raise EarmarkError(
            f"{best[0].place}: holds the keyword or a sound very like it, as do other places, and fitting to "
            "them would make it deaf; cut the keyword out, or give such sounds to `enroll --negatives` first"
        )
    for place in suspects:
        _log.warning(
            "%s: sounds like the keyword, so it was not counted; if it is not, give it to `enroll --negatives`", place
        )
    return Room(search.hours, shift)


@checked
def calibrate(keyword: Keyword | StrPath, audio: Sources, *, sample_rate: int = SAMPLE_RATE) -> Keyword:
    """The keyword with its dial fitted to `audio`: files, folders or arrays that do not hold it."""
    (given,) = loaded(keyword)
    return given.in_room(fit_room(given, streams(audio, sample_rate, "recording")))
