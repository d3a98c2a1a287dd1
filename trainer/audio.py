"""Finding audio files and decoding them to mono samples at 16 kHz."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from earmark.device.chunks import as_float
from earmark.device.errors import EarmarkError
from earmark.device.features import SAMPLE_RATE
from earmark.device.files import StrPath
from earmark.device.resampling import check_rate

Samples = NDArray[np.float32]
Source = StrPath | NDArray[Any]
Sources = Iterable[Source] | Source

PIECE_S = 10
MIN_FILE_RATE, MAX_FILE_RATE = 4_000, 768_000
SILENT_RMS = 1e-4
"""-80 dB of full scale: a few steps of 16-bit audio."""
NOT_AUDIO = {
    *(".kws", ".base", ".blob", ".txt", ".md", ".pdf", ".json", ".csv", ".tsv", ".toml", ".yaml", ".xml", ".log"),
    *(".png", ".jpg", ".jpeg", ".ini", ".db", ".asd", ".pkf", ".reapeaks", ".aup3", ".lab", ".textgrid"),
}
"""What lies beside recordings in a folder. Anything else there is decoded, whatever its name."""
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
"""PyAV 18 would refuse a file whose tags are not UTF-8."""


class SilentAudioError(EarmarkError):
    """The file decodes, but there is no sound in it."""


def files_under(root: Path) -> list[Path]:
    """The files in and under a folder, less hidden ones and notes."""
    visible = (f for f in root.rglob("*") if not any(part.startswith(".") for part in f.relative_to(root).parts))
    return sorted(f for f in visible if f.is_file() and f.suffix.lower() not in NOT_AUDIO)


def audio_files(path: StrPath) -> list[Path]:
    """The file itself, or those in and under a folder."""
    if not (root := Path(path)).is_dir():
        return [root]
    if not (files := files_under(root)):
        raise EarmarkError(f"{path}: the folder holds no audio files; put the recordings in it")
    return files


def _resampled(
    frames: Iterable[av.AudioFrame], piece_s: float, what: str, rate: int = SAMPLE_RATE
) -> Iterator[Samples]:
    # Without the limit, FFmpeg mixes float channels to more than their mean.
    options = {"rematrix_maxval": "1"}
    resampler = av.AudioResampler("flt", "mono", rate, int(piece_s * rate), options, threads=1)
    for frame in chain(frames, [None]):
        if frame and not MIN_FILE_RATE <= frame.sample_rate <= MAX_FILE_RATE:
            raise EarmarkError(f"{what} claims a rate of {frame.sample_rate} Hz; record or export it again")
        try:
            pieces = resampler.resample(frame)
        except ValueError as error:
            raise EarmarkError(f"{what} changes its rate or channels part-way; export it again") from error
        for piece in pieces:
            yield as_float(piece.to_ndarray()[0], what)


def decode_stream(path: StrPath, piece_s: float = PIECE_S) -> Iterator[Samples]:
    """The file in pieces, so that its length does not matter. An empty or silent file is an error at its end."""
    peak = None
    try:
        # An absolute path is never taken for a URL, and a playlist inside the file may not name one.
        with av.open(Path(path).absolute(), options={"protocol_whitelist": "file"}, **_ANY_TAGS) as file:
            if not file.streams.audio:
                raise EarmarkError(f"{path}: has no audio track; give a sound recording")
            for piece in _resampled(file.decode(audio=0), piece_s, f"{path}: the audio"):
                peak = max(peak or 0, float(np.ptp(piece)))
                yield piece
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise EarmarkError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    except av.FFmpegError as error:
        cause = "the file is empty" if os.path.isfile(path) and not os.path.getsize(path) else error.strerror
        raise EarmarkError(f"{path}: cannot be decoded as audio ({cause}); record or export it again") from error
    if peak is None:
        raise EarmarkError(f"{path}: holds no samples; record it again")
    if peak < SILENT_RMS:
        raise SilentAudioError(f"{path}: is silent; check that the microphone is on and record it again")


def _from_array(array: NDArray[Any], rate: int, label: str) -> Iterator[Samples]:
    """int16 or float samples, as (samples,) or (samples, channels)."""
    check_rate(rate)
    if not array.size:
        raise EarmarkError(f"{label}: holds no samples; record it again")
    if array.ndim not in (1, 2) or array.size > len(array) ** 2:
        raise EarmarkError(f"{label}: has the shape {array.shape}; give (samples,) or (samples, channels)")
    mono = as_float(array, f"{label}: the array").reshape(len(array), -1).mean(1)
    frame = av.AudioFrame.from_ndarray(mono[None], "flt", "mono")
    frame.sample_rate = int(rate)
    return _resampled([frame], PIECE_S, label)


def _is_one(sources: Sources) -> bool:
    """A path or one recording's array, as against a list of them or an array with one recording a row."""
    if isinstance(sources, np.ndarray):
        return sources.ndim < 2 or (sources.ndim == 2 and sources.shape[0] > sources.shape[1])
    return isinstance(sources, str | os.PathLike)


def each_source(sources: Sources) -> list[Source]:
    listed: Any = [sources] if _is_one(sources) else sources
    return list(listed)


def streams(sources: Sources, rate: int, kind: str) -> Iterator[tuple[str, Iterator[Samples]]]:
    """The label and the pieces of each file, each file of each folder, and each array, whose rate is `rate`."""
    for number, source in enumerate(each_source(sources), 1):
        if isinstance(source, str | os.PathLike):
            yield from ((str(file), decode_stream(file)) for file in audio_files(source))
        else:
            yield f"{kind} {number}", _from_array(np.asarray(source), rate, f"{kind} {number}")


def clock_seconds(time: str) -> float:
    """Of 12.5, 1:02.5 or 1:00:02.5."""
    return float(sum(float(part) * 60**place for place, part in enumerate(reversed(time.split(":")))))


def at_rate(samples: Samples, rate: int) -> Samples:
    """Samples at 16 kHz, at another rate."""
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    return np.concatenate(list(_resampled([frame], PIECE_S, "the audio", rate)))


def decode(path: StrPath) -> Samples:
    return np.concatenate(list(decode_stream(path)))
