"""A teacher hears the corpus half a minute at a time, and what it makes of each piece is kept on disk."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from earmark.device.encoders.network import FRAME_SAMPLES
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array
from earmark.trainer.base.corpus import Corpus
from earmark.trainer.progress import Progress

PIECE_SAMPLES = 30 * SAMPLE_RATE
PIECE_FRAMES = PIECE_SAMPLES // FRAME_SAMPLES


def noisy_piece(corpus: Corpus, index: int) -> Array:
    """With a faint hiss, as no microphone gives the corpus's pauses of pure zeros."""
    piece = corpus[index * PIECE_SAMPLES : (index + 1) * PIECE_SAMPLES] / np.float32(32768)
    piece += np.random.default_rng(index).normal(0, 1e-4, len(piece))
    return piece


def kept_pieces(path: Path, shape: tuple[int, int, int], piece: Callable[[int], Array], progress: Progress) -> Array:
    """Each numbered piece, kept in `path` and continued from where it stopped."""
    piece_bytes = 2 * shape[1] * shape[2]
    with open(path, "ab") as file:
        done = file.tell() // piece_bytes
        file.truncate(done * piece_bytes)
        for index in range(done, shape[0]):
            file.write(piece(index).astype("<f2").tobytes())
            progress("running the teacher", (index + 1) / shape[0])
    return np.memmap(path, "<f2", "r", shape=shape)
