"""Decoding audio to mono samples at 16 kHz, at the times that a player shows."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from itertools import chain, groupby
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import av
import av.logging
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath
from earmark.device.host.channels import check_channels, chosen_channel, mixed_down
from earmark.device.host.chunks import as_float
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.resampling import check_rate

type Samples = NDArray[np.float32]
type Stretch = tuple[int, Samples]
"""A rate, and mono samples at that rate."""

PIECE_S, MIXING_S = 10, 0.5
MIN_FILE_RATE, MAX_FILE_RATE = 4_000, 768_000
SILENT_RMS = 1e-4
"""-80 dB of full scale: a few steps of 16-bit audio."""
GAP_S = (0.06, 3600)
"""A jump in the timestamps within this range is a pause. A shorter is jitter, and a longer is a new clock."""
_UNTIMED = {"aac", "mp3"}
"""Their timestamps are only FFmpeg's guess."""
_STATE_THEIR_LENGTH = {"flac", "mov"}
_UNKNOWN_WAV_BYTES = 0x7FFF0000
"""A recorder that writes to a pipe puts this much or more in the header."""

_log = logging.getLogger("earmark")


class SilentAudioError(EarmarkError):
    """The file decodes, but there is no sound in it."""


def _resampled(stretches: Iterable[Stretch], piece_s: float, rate: int = SAMPLE_RATE) -> Iterator[Samples]:
    """In pieces of one length but for the last, even if the rate changes on the way."""
    held, size = av.AudioFifo(), int(piece_s * rate)
    for own_rate, run in groupby(stretches, lambda stretch: stretch[0]):
        resampler = av.AudioResampler("flt", "mono", rate, threads=1)
        for samples in chain((samples for _, samples in run), [None]):
            frame = None
            if samples is not None:
                frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples)[None], "flt", "mono")
                frame.sample_rate = own_rate
            for converted in resampler.resample(frame):
                converted.pts = None
                held.write(converted)
            yield from (piece.to_ndarray()[0] for piece in held.read_many(size))
    if rest := held.read():
        yield rest.to_ndarray()[0]


@contextmanager
def _complaints() -> Iterator[list[tuple[int, str, str]]]:
    """FFmpeg reads on past most damage, and tells of it only in its log."""
    level, skipped = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as lines:
            yield lines
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skipped)


def _frames(file: InputContainer, track: Any) -> Iterator[av.AudioFrame | float]:
    """And for each place that is damaged, how much is lost."""
    track.codec_context.options, packets = {"err_detect": "crccheck"}, file.demux(track)
    while True:
        frames, lost_s = list[av.AudioFrame](), 0.0
        with _complaints() as complaints:
            packet: Any = next(packets, None)
            try:
                frames = [] if packet is None else packet.decode()
            except av.FFmpegError:
                lost_s = float((packet.duration or 1) * track.time_base)
        yield from [lost_s] * bool(lost_s or complaints) + frames
        if packet is None:
            return


def _on_time(file: InputContainer, label: StrPath) -> Iterator[av.AudioFrame]:
    """The track that a player would choose, with silence where it starts late, has gaps, or is damaged."""
    track: Any = file.streams.best("audio")
    if track is None or track.codec_context is None:
        raise EarmarkError(f"{label}: has no audio track that can be decoded; give a sound recording")
    kind, due_s = file.format.name.partition(",")[0], (file.start_time or 0) / av.time_base
    heard_s, lost_s, damaged_s = 0.0, 0.0, list[float]()
    for frame in _frames(file, track):
        if isinstance(frame, float):
            damaged_s.append(heard_s)
            lost_s += frame
            continue
        if not MIN_FILE_RATE <= (rate := frame.sample_rate) <= MAX_FILE_RATE:
            raise EarmarkError(f"{label}: claims a rate of {rate} Hz; record or export it again")
        gap_s = lost_s if frame.time is None or kind in _UNTIMED else frame.time - due_s
        if lost_s or abs(gap_s) > GAP_S[0]:
            missing, due_s = round(gap_s * rate) if 0 < gap_s < GAP_S[1] else 0, due_s + gap_s
            damaged_s += [heard_s] * (kind == "flac" and missing > 0)
            yield from (_silence_like(frame, min(rate, missing - done)) for done in range(0, missing, rate))
            heard_s += missing / rate
        heard_s, due_s, lost_s = heard_s + frame.samples / rate, due_s + frame.samples / rate, 0.0
        yield frame
    if damaged_s and not heard_s:
        raise EarmarkError(f"{label}: cannot be decoded as audio (every frame is damaged); record or export it again")
    if damaged_s:
        others = f" and in {len(set(damaged_s)) - 1} more places" * (damaged_s[-1] > damaged_s[0] + 1)
        _log.warning("%s: is damaged or joined at %.1f s%s; the rest was read", label, damaged_s[0], others)
    if kind in _STATE_THEIR_LENGTH and heard_s + 0.25 < (stated_s := float((track.duration or 0) * track.time_base)):
        _log.warning("%s: is cut short, to %.1f s of %.1f; copy it again", label, heard_s, stated_s)


def _silence_like(frame: av.AudioFrame, samples: int) -> av.AudioFrame:
    silence = av.AudioFrame(frame.format.name, frame.layout, samples)
    silence.sample_rate = frame.sample_rate
    for plane in silence.planes:
        plane.update((b"\x80" if frame.format.bits == 8 else b"\0") * plane.buffer_size)
    return silence


def _mono(frames: Iterable[av.AudioFrame], label: StrPath, mixing_s: float) -> Iterator[Stretch]:
    """FFmpeg's own downmix drops a channel that it takes for a subwoofer's, and lets opposite phases cancel."""
    chosen = chosen_channel.get()
    for (rate, _, _), run in groupby(frames, lambda frame: (frame.sample_rate, frame.layout.name, frame.format.name)):
        floats = av.AudioResampler("flt", frame_size=int(mixing_s * rate), threads=1)
        for frame in chain(run, [None]):
            if frame:
                check_channels(channels := frame.layout.nb_channels, chosen, label)
                frame.pts = None
            for block in floats.resample(frame):
                samples = as_float(block.to_ndarray().reshape(-1, channels), f"{label}: the audio")
                yield rate, mixed_down(samples, chosen)


def _warn_if_cut_short(path: StrPath) -> None:
    """FFmpeg reads a WAV, AIFF or CAF file to its end without a word, whatever the header says."""
    with open(path, "rb") as file:
        header, size = file.read(4200), os.fstat(file.fileno()).st_size
    at, width = (header.find(b"data") + 4, 8) if header[:4] == b"caff" else (4, 4)
    stated = at + width + int.from_bytes(header[at : at + width], "little" if header[:4] == b"RIFF" else "big")
    if header[:4] in (b"RIFF", b"FORM", b"caff") and size < stated < _UNKNOWN_WAV_BYTES:
        _log.warning("%s: is cut short, to %d of its %d bytes; copy it again", path, size, stated)


def decode_stream(path: StrPath, piece_s: float = PIECE_S) -> Iterator[Samples]:
    """The file in pieces, so that its length does not matter. An empty or silent file is an error at its end."""
    peak = None
    try:
        # An absolute path is never taken for a URL, and a playlist inside the file may not name one.
        with _complaints() as complaints:
            file = av.open(Path(path).absolute(), options={"protocol_whitelist": "file"})
        with file:
            # It has read ahead. An MP3 file's complaints here are of its tags.
            if complaints and file.format.name != "mp3":
                _log.warning("%s: is damaged (%s); the rest was read", path, complaints[0][2].strip())
            for piece in _resampled(_mono(_on_time(file, path), path, MIXING_S), piece_s):
                peak = max(peak or 0, float(np.ptp(piece)))
                yield piece
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise EarmarkError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    except av.FFmpegError as error:
        cause = "the file is empty" if os.path.isfile(path) and not os.path.getsize(path) else error.strerror
        raise EarmarkError(f"{path}: cannot be decoded as audio ({cause}); record or export it again") from error
    if peak is None:
        raise EarmarkError(f"{path}: holds no samples; record it again")
    if os.path.isfile(path):
        _warn_if_cut_short(path)
    if peak < SILENT_RMS:
        raise SilentAudioError(f"{path}: is silent; check that the microphone is on and record it again")


def decode(path: StrPath) -> Samples:
    return np.concatenate(list(decode_stream(path)))


def decode_wav_pipe(pipe: BufferedReader, piece_s: float, rate: int) -> Iterator[Samples]:
    """A live stream with a header. It may run on past its stated length. FFmpeg holds back the first 64 KB."""
    label, options = "standard input", {"ignore_length": "1", "max_probe_packets": "1", "max_size": "4096"}
    interruptions: list[BaseException] = []

    def read(size: int) -> bytes:
        """Whatever has come. FFmpeg would swallow Ctrl-C and read on, so that ends its input."""
        try:
            return b"" if interruptions else pipe.read1(size)
        except (KeyboardInterrupt, SystemExit) as interruption:
            interruptions.append(interruption)
            return b""

    source: Any = SimpleNamespace(read=read)
    try:
        with av.open(source, "r", "wav", options | {"probesize": "32", "analyzeduration": "1"}) as file:
            yield from _resampled(_mono(_on_time(file, label), label, piece_s), piece_s, rate)
    except av.FFmpegError as error:
        if not interruptions:
            raise EarmarkError(f"{label}: cannot be decoded as WAV ({error.strerror}); pipe in raw PCM") from error
    if interruptions:
        raise interruptions[0]


def array_stream(array: NDArray[Any], rate: int, label: str) -> Iterator[Samples]:
    """int16 or float samples, as (samples,) or (samples, channels)."""
    check_rate(rate)
    if not array.size:
        raise EarmarkError(f"{label}: holds no samples; record it again")
    if array.ndim not in (1, 2) or array.size > len(array) ** 2:
        raise EarmarkError(f"{label}: has the shape {array.shape}; give (samples,) or (samples, channels)")
    frames, step, chosen = array.reshape(len(array), -1), int(MIXING_S * rate), chosen_channel.get()
    check_channels(frames.shape[1], chosen, label)
    blocks = (as_float(frames[at : at + step], f"{label}: the array") for at in range(0, len(frames), step))
    return _resampled(((int(rate), mixed_down(block, chosen)) for block in blocks), PIECE_S)


def at_rate(samples: Samples, rate: int) -> Samples:
    """Samples at 16 kHz, at another rate."""
    return np.concatenate(list(_resampled([(SAMPLE_RATE, samples)], PIECE_S, rate)))
