"""A base as the teacher: what its encoder makes of the clean corpus. It is far cheaper than Whisper."""

from pathlib import Path

import numpy as np

from earmark.device.encoders.network import FRAME_SAMPLES, encode
from earmark.device.methods.aligned.model import AlignedModel
from earmark.device.stages.features import compress, spectra
from earmark.device.stages.ops import NUMPY, Array
from earmark.trainer.base.corpus import Corpus
from earmark.trainer.base.kept_pieces import PIECE_FRAMES, PIECE_SAMPLES, kept_pieces, noisy_piece
from earmark.trainer.progress import Progress

WARPS = np.array([0.96, 1.04], np.float32)
"""The mean over two vocal tracts is a little steadier than either."""


def teach(teacher: AlignedModel, corpus: Corpus, folder: Path, outputs: int, progress: Progress) -> Array:
    """[frames, outputs]: what the student should make of each frame of the corpus's whole pieces."""
    front, shape, layers = teacher.front, teacher.shape, [layer.unpacked(NUMPY) for layer in teacher.layers]
    filters, blank = front.warped_filters(NUMPY, WARPS), shape.blank_state(front.bands, len(WARPS))

    def target(index: int) -> Array:
        samples = np.pad(noisy_piece(corpus, index), (0, shape.lag_frames * FRAME_SAMPLES))
        log_mel = compress(NUMPY, front, spectra(NUMPY, front, front.silence(), samples)[1] @ filters)
        return encode(NUMPY, shape, layers, blank, log_mel)[1].mean(0)[shape.lag_frames :, :outputs]

    size = len(corpus) // PIECE_SAMPLES, PIECE_FRAMES, outputs
    return kept_pieces(folder / "targets.f16", size, target, progress).reshape(-1, outputs)
