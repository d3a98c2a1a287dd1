"""local-wake, with its default embedding. A score is minus the distance to the nearest take."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import lwake  # type: ignore[import-not-found]
import numpy as np
from lwake import features
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from benchmarks.peers.runner import RATE, Pcm, Track, in_chunks, read_wav, regrouped, run

THRESHOLD, CHECKED_S = 0.1, 4
Floats = NDArray[Any]


class Setting(NamedTuple):
    buffer_s: float
    slide_s: float = 0.25


TIMED = Setting(1.0)
SETTINGS = (Setting(2.0), Setting(1.25), TIMED, Setting(1.0, 0.125), Setting(0.8, 0.125))
"""The first is its default. Its README advises a buffer of about the takes' length, and a short slide for precision."""


class _Stream:
    """As much of a `sounddevice.InputStream` as it uses."""

    samplerate = RATE

    def __init__(self, pieces: Iterable[Pcm]) -> None:
        self._pieces = iter(pieces)

    def read(self, samples: int) -> tuple[Floats, bool]:
        return next(self._pieces)[:, None] / np.float32(32768), False


def enrol(word: str, takes: Path, keyword: Path) -> None:
    for take in takes.iterdir():
        lwake.record(keyword / take.name, stream=_Stream([read_wav(take)]))


def _listen(folder: Path | str, chunks: Iterable[bytes], threshold: float, setting: Setting) -> None:
    with suppress(StopIteration):
        stream = _Stream(regrouped(chunks, int(setting.slide_s * RATE)))
        lwake.listen(folder, threshold, "embedding", *setting, callback=lambda *_: None, stream=stream)


def listen(keywords: list[Path], chunks: Iterator[bytes]) -> None:
    with tempfile.TemporaryDirectory() as together:
        for take in (take for keyword in keywords for take in keyword.iterdir()):
            shutil.copy(take, Path(together, f"{take.parent.name}-{take.name}"))
        _listen(together, chunks, THRESHOLD, TIMED)


def _unit(embeddings: Floats) -> Floats:
    return embeddings / np.linalg.norm(embeddings, axis=0)


def _distances(buffers: Floats, take: Floats) -> Floats:
    """The cost of the best warp, over the sum of the lengths, for every buffer at once."""
    above = np.full((take.shape[1] + 1, buffers.shape[1]), np.inf)
    above[0] = 0
    for frames in buffers:
        row = np.full_like(above, np.inf)
        for column, cost in enumerate(1 - take.T @ frames.T):
            row[column + 1] = cost + np.minimum(np.minimum(above[column], above[column + 1]), row[column])
        above = row
    return above[-1] / (len(buffers) + take.shape[1])


def _check(scores: Floats, keyword: Path, pcm: Pcm, setting: Setting) -> None:
    """The stream's start must score as it does in `lwake.listen`, which is too slow for so many keywords."""
    distance, seen = features.dtw_cosine_normalized_distance, []

    def recorded(*pair: Floats) -> float:
        seen.append(distance(*pair))
        return seen[-1]

    with patch.object(features, "dtw_cosine_normalized_distance", recorded):
        _listen(keyword, in_chunks(pcm[: CHECKED_S * RATE].tobytes()), -np.inf, setting)
    steps = round(CHECKED_S / setting.slide_s)
    np.testing.assert_allclose(scores[:steps], -np.reshape(seen, (steps, -1)).min(1), atol=1e-5)


def score(keywords: list[Path], pcm: Pcm) -> dict[str, Track]:
    embed, tracks = features.extract_embedding_features, {}
    takes = [[_unit(embed(take)) for take in keyword.iterdir()] for keyword in keywords]
    for setting in SETTINGS:
        length, slide = (int(seconds * RATE) for seconds in setting)
        windows = sliding_window_view(np.pad(pcm / np.float32(32768), (length - slide, 0)), length)[::slide]
        buffers = np.stack([_unit(embed(y=window)).T for window in windows], axis=1)
        scores = -np.array([np.min([_distances(buffers, take) for take in own], axis=0) for own in takes])
        _check(scores[0], keywords[0], pcm, setting)
        tracks[f"{setting.buffer_s:g} s buffer, {setting.slide_s:g} s slide"] = Track(setting.slide_s, scores.T)
    return tracks


if __name__ == "__main__":
    run(enrol, listen, score)
