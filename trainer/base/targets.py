"""Reducing the teacher's output to the few directions that say which sound it is, and not who made it.

No labels are needed. Each of some thousand stretches of speech is matched with the most similar stretch in an
unlike voice. What matches share is phonetic and what they differ in is not, so linear discriminant analysis on
the pairs gives the projection. Matching again in that projection improves it.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.ndimage import uniform_filter1d

from earmark.device.encoders.network import FRAME_SAMPLES
from earmark.device.stages.ops import NEVER, NUMPY, Array
from earmark.trainer.base.corpus import Corpus
from earmark.trainer.progress import Progress

STUDIED_PIECES = 480
COVARIANCE_PIECES = 150
PRINCIPAL = 384
PAIRS, ROUNDS = 8000, 2
MATCHED_OFFSETS = np.arange(-6, 7, 3)
PAIRED_OFFSETS = np.arange(-4, 5, 2)
SPEECH_DEVIATION = 200
VOICE_DIRECTIONS = 16
SAME_VOICE_PENALTY = 0.5
SLOW_WEIGHT, RIDGE = 0.5, 0.5


def _without_sinks(piece: Array) -> Array:
    """Whisper parks its attention on some silent frames and makes them 30 times longer. Use their neighbours."""
    frames = piece.astype(np.float32)
    lengths = np.linalg.norm(frames, axis=1)
    normal = np.flatnonzero(lengths <= 1.5 * np.median(lengths))
    return frames[normal[np.interp(np.arange(len(frames)), normal, np.arange(len(normal))).round().astype(int)]]


def _covariance(centred: Array) -> Array:
    rows = centred.reshape(-1, centred.shape[-1])
    return rows.T @ rows / len(rows)


def _strongest(wanted: Array, unwanted: Array | None, count: int) -> Array:
    return eigh(wanted, unwanted)[1][:, ::-1][:, :count].astype(np.float32)


def _matches(described: Array, voices: Array, piece: Array, frame: Array) -> tuple[Array, Array]:
    """Random places among (piece, frame), and the best match of each in another piece and voice."""
    keys = NUMPY.unit_length(described)[piece[:, None], frame[:, None] + MATCHED_OFFSETS].reshape(len(piece), -1)
    asked, best = np.random.default_rng(0).permutation(len(piece))[:PAIRS], []
    for batch in np.array_split(asked, 40):
        similarity = keys[batch] @ keys.T
        similarity -= len(MATCHED_OFFSETS) * SAME_VOICE_PENALTY * NUMPY.relu(voices[batch] @ voices.T)
        similarity[piece[batch, None] == piece] = NEVER
        best.append(similarity.argmax(1))
    return asked, np.concatenate(best)


def _phonetic_directions(components: Array, corpus: Corpus, outputs: int, progress: Progress) -> Array:
    pieces, frames, width = components.shape
    total = _covariance(components[:COVARIANCE_PIECES])
    slow = _covariance(uniform_filter1d(components[:COVARIANCE_PIECES], 75, axis=1))
    samples = corpus[: pieces * frames * FRAME_SAMPLES].reshape(pieces, frames, FRAME_SAMPLES)
    speech = np.stack([piece.std(1, dtype=np.float32) > SPEECH_DEVIATION for piece in samples])
    speech[:, :10] = speech[:, -10:] = speech[:, 1::2] = False
    piece, frame = np.nonzero(speech)
    leading = components[..., :outputs]
    voice_axes = _strongest(slow[:outputs, :outputs], total[:outputs, :outputs], VOICE_DIRECTIONS)
    voices = NUMPY.unit_length(uniform_filter1d(leading, 101, axis=1)[piece, frame] @ voice_axes)
    directions: Array = np.eye(width, outputs, dtype=np.float32) / np.sqrt(np.diag(total)[:outputs])
    for done in range(ROUNDS):
        progress("choosing the targets", done / ROUNDS)
        matches = _matches(components @ directions, voices, piece, frame)
        one, other = (components[piece[at, None], frame[at, None] + PAIRED_OFFSETS] for at in matches)
        nuisance = _covariance(one - other) / 2 + SLOW_WEIGHT * slow + RIDGE * np.eye(width)
        directions = _strongest(_covariance(np.concatenate([one, other])), nuisance, outputs)
        directions /= np.sqrt(np.diag(directions.T @ total @ directions))
    return directions


class Projection(NamedTuple):
    position: Array
    """Whisper's output carries each frame's position in its piece."""
    matrix: Array

    def __call__(self, piece: Array) -> Array:
        return (_without_sinks(piece) - self.position) @ self.matrix


def fit_projection(studied: Array, corpus: Corpus, outputs: int, progress: Progress) -> Projection:
    """From the teacher's [pieces, frames, width] for the corpus's start, to `outputs` values of unit variance."""
    position: Array = sum(map(_without_sinks, studied)) / len(studied)
    covariance = _covariance(np.stack([_without_sinks(piece) - position for piece in studied[:COVARIANCE_PIECES]]))
    deviation = np.sqrt(np.diag(covariance))
    principal = _strongest(covariance / np.outer(deviation, deviation), None, PRINCIPAL) / deviation[:, None]
    components = np.stack([Projection(position, principal)(piece) for piece in studied])
    directions = _phonetic_directions(components, corpus, outputs, progress)
    progress("choosing the targets", 1)
    return Projection(position, principal @ directions)
