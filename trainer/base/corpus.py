"""A corpus as one long recording on disk: its clips shuffled, levelled and set a pause apart."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.audio.decoding import SILENT_RMS, Samples, decode_stream
from earmark.audio.mixing import LEVEL_SAMPLES
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import replacing
from earmark.device.stages.features import SAMPLE_RATE
from earmark.trainer.progress import Progress

Corpus = NDArray[np.int16]

LOUDEST_RMS = 0.1
CLIP_S = 30


def _levelled(clip: Samples) -> Samples:
    """The clip at the corpus's level, less any silence at its ends. Empty if it is all silence."""
    frames = clip[: len(clip) // LEVEL_SAMPLES * LEVEL_SAMPLES].reshape(-1, LEVEL_SAMPLES)
    rms = frames.std(axis=1)
    if not len(rms) or rms.max() < SILENT_RMS:
        return clip[:0]
    loud = np.flatnonzero(rms > rms.max() * 10 ** (-32 / 20)).tolist()
    kept = clip[max(loud[0] - 3, 0) * LEVEL_SAMPLES : (loud[-1] + 5) * LEVEL_SAMPLES]
    return kept * np.float32(LOUDEST_RMS / rms.max())


def _clips(file: Path) -> Iterator[Samples]:
    try:
        yield from (clip for clip in map(_levelled, decode_stream(file, CLIP_S)) if len(clip))
    except EarmarkError as error:
        # One bad file among thousands should not end hours of work.
        logging.getLogger("earmark").warning("skipped %s", error)


def join_corpus(
    files: Sequence[Path], path: Path, progress: Progress, *, pause_s: float, least_s: float, limit_s: float
) -> Corpus:
    """Write the corpus to `path`, unless an earlier run did, and map it into memory."""
    if not path.exists():
        random, seconds = np.random.default_rng(0), 0.0
        with replacing(path) as corpus:
            for done, index in enumerate(random.permutation(len(files)).tolist(), 1):
                for clip in _clips(files[index]):
                    pause = np.zeros(int(random.uniform(0.1, 1) * pause_s * SAMPLE_RATE), np.float32)
                    corpus.write((np.concatenate([clip, pause]).clip(-1, 1) * 32767).astype("<i2").tobytes())
                    if (seconds := corpus.tell() / 2 / SAMPLE_RATE) >= limit_s:
                        break
                progress(f"reading {path.stem}", min(max(done / len(files), seconds / limit_s), 1))
                if seconds >= limit_s:
                    break
            if seconds < least_s:
                raise EarmarkError(
                    f"{files[0]}{' and the other files' * (len(files) > 1)}: {seconds:.0f} s of {path.stem} "
                    f"is too little; give at least {least_s:g} s"
                )
    return np.memmap(path, "<i2", "r")
