"""Which keywords are easily confused. A keyword holds no audio, so its template is played to the others."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from earmark.device.arguments import checked
from earmark.device.formats.int8 import dequantize
from earmark.device.formats.keyword import Keyword
from earmark.device.host.assembly import Keywords, loaded
from earmark.device.methods.aligned.alignment import HISTORY_FRAMES, ROWS
from earmark.device.methods.aligned.method import aligned_parts, has_frames
from earmark.device.methods.aligned.model import Network
from earmark.device.methods.aligned.response import WINDOW_FRAMES
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import NUMPY
from earmark.device.stages.scores import rate_scores
from earmark.trainer.aligned.embedded_audio import EmbeddedAudio
from earmark.trainer.aligned.learning import proposals
from earmark.trainer.aligned.negatives import encoded_stream

TURN_FRAMES = WINDOW_FRAMES + 130
PAUSE_FRAMES = 70
"""After each template: longer than an alignment can reach back across."""
PROPOSALS = 3
CONFUSABLE_SCORE = 0.0
"""A little below the default dial, as one utterance scores higher than another."""
_JOB = "playing its template"


class Confusion(NamedTuple):
    said: str
    heard: str
    score: float
    """What `heard` scores on the template of `said`."""


def _played(network: Network, keywords: Sequence[Keyword]) -> tuple[EmbeddedAudio, list[int]]:
    """Each template in turn, at its own pace, in a quiet room; and whose each turn is."""
    hiss = np.random.default_rng(0).normal(0, 1e-3, 2 * SAMPLE_RATE).astype(np.float32)
    quiet, turns, owners = next(encoded_stream(network, [hiss]))[-1], [], []
    for owner, keyword in enumerate(keywords):
        for template in aligned_parts(keyword, _JOB)[1]:
            rows = np.linspace(0, ROWS - 1, round(template.length_frames[0])).round().astype(int)
            turns.append(np.tile(quiet, (TURN_FRAMES, 1)))
            turns[-1][-PAUSE_FRAMES - len(rows) : -PAUSE_FRAMES] = dequantize(NUMPY, template.frames)[rows]
            owners.append(owner)
    return EmbeddedAudio(network, np.concatenate(turns)), owners


def _on_one_base(keywords: Sequence[Keyword]) -> Iterator[Confusion]:
    embedded, owners = _played(Network(NUMPY, aligned_parts(keywords[0], _JOB)[0]), keywords)
    for listener, keyword in enumerate(keywords):
        best = np.full(len(keywords), -np.inf)
        for template in aligned_parts(keyword, _JOB)[1]:
            peaks, margins = proposals(NUMPY, template, embedded, PROPOSALS * len(owners))
            said = np.array(owners)[(peaks - HISTORY_FRAMES) // TURN_FRAMES]
            np.maximum.at(best, said, rate_scores(NUMPY, margins, template.calibration))
        yield from (Confusion(k.name, keyword.name, float(best[n])) for n, k in enumerate(keywords) if n != listener)


@checked
def confusions(keywords: Keywords, *, above: float = CONFUSABLE_SCORE) -> list[Confusion]:
    """The pairs that share a base and score `above`, worst first. Some methods have no frames to play."""
    given = [keyword for keyword in loaded(keywords) if has_frames(keyword)]
    groups = ([one for one in given if one.model is model] for model in dict.fromkeys(one.model for one in given))
    found = (pair for group in groups if len(group) > 1 for pair in _on_one_base(group))
    return sorted((pair for pair in found if pair.score > above), key=lambda pair: -pair.score)
