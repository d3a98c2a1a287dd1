"""Which keywords are easily confused. A keyword holds no audio, so its template is played to the others."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from earmark.device.alignment import HISTORY_FRAMES, ROWS
from earmark.device.arguments import checked
from earmark.device.assembly import Keywords, loaded
from earmark.device.features import SAMPLE_RATE
from earmark.device.int8 import dequantize
from earmark.device.keyword import Keyword
from earmark.device.model import Network
from earmark.device.ops import NUMPY
from earmark.device.response import WINDOW_FRAMES
from earmark.device.vote import rate_scores
from earmark.trainer.learning import proposals
from earmark.trainer.negatives import encoded_stream
from earmark.trainer.reel import Reel

TURN_FRAMES = WINDOW_FRAMES + 84
PAUSE_FRAMES = 30
PROPOSALS = 3
CONFUSABLE_SCORE = 0.0
"""A little below the default dial, as one utterance scores higher than another."""
_JOB = "playing its template"


class Confusion(NamedTuple):
    said: str
    heard: str
    score: float
    """What `heard` scores on the template of `said`."""


def _played(network: Network, keywords: Sequence[Keyword]) -> tuple[Reel, list[int]]:
    """Each template in turn, at its own pace, in a quiet room; and whose each turn is."""
    hiss = np.random.default_rng(0).normal(0, 1e-3, 2 * SAMPLE_RATE).astype(np.float32)
    quiet, turns, owners = next(encoded_stream(network, [hiss]))[-1], [], []
    for owner, keyword in enumerate(keywords):
        for template in keyword.aligned(_JOB)[1]:
            rows = np.linspace(0, ROWS - 1, round(template.length_frames[0])).round().astype(int)
            turns.append(np.tile(quiet, (TURN_FRAMES, 1)))
            turns[-1][-PAUSE_FRAMES - len(rows) : -PAUSE_FRAMES] = dequantize(NUMPY, template.frames)[rows]
            owners.append(owner)
    return Reel(network, np.concatenate(turns)), owners


def _on_one_base(keywords: Sequence[Keyword]) -> Iterator[Confusion]:
    reel, owners = _played(Network(NUMPY, keywords[0].aligned(_JOB)[0]), keywords)
    for listener, keyword in enumerate(keywords):
        best = np.full(len(keywords), -np.inf)
        for template in keyword.aligned(_JOB)[1]:
            peaks, margins = proposals(NUMPY, template, reel, PROPOSALS * len(owners))
            said = np.array(owners)[(peaks - HISTORY_FRAMES) // TURN_FRAMES]
            np.maximum.at(best, said, rate_scores(NUMPY, margins, template.calibration))
        yield from (Confusion(k.name, keyword.name, float(best[n])) for n, k in enumerate(keywords) if n != listener)


@checked
def confusions(keywords: Keywords, *, above: float = CONFUSABLE_SCORE) -> list[Confusion]:
    """The pairs that share a base and score `above`, worst first. Histogram keywords have no template to play."""
    given = [keyword for keyword in loaded(keywords) if not keyword.classifier]
    groups = ([one for one in given if one.model is model] for model in dict.fromkeys(one.model for one in given))
    found = (pair for group in groups if len(group) > 1 for pair in _on_one_base(group))
    return sorted((pair for pair in found if pair.score > above), key=lambda pair: -pair.score)
