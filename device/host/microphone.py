"""Live sources of 16-bit samples: a microphone, and a pipe."""

import logging
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from io import BufferedReader
from typing import Any, NamedTuple

from earmark.device.errors import EarmarkError
from earmark.device.host.channels import MAX_CHANNELS, chosen_channel
from earmark.device.host.chunks import ResampledStream
from earmark.device.host.health import DEAD_S, Health
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array
from earmark.device.stages.resampling import Resampler

READ_S = 0.04
BUFFER_S = 0.5
"""How long the consumer may stall before the sound system drops audio."""
PIPE_BYTES = 1 << 15
NO_MICROPHONE = "there is no microphone; connect one, and check that no other program holds it"
Device = str | int | None
"""A microphone's number, or part of its name. None is the system's default."""

_log = logging.getLogger("earmark")


class Microphone(NamedTuple):
    number: int
    name: str
    sample_rate: int
    channels: int
    is_default: bool


def load_sounddevice() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise EarmarkError("the microphone needs PortAudio; install it (Debian: libportaudio2)") from error
    return sounddevice


def microphones() -> list[Microphone]:
    sounddevice = load_sounddevice()
    default = sounddevice.default.device[0]
    return [
        Microphone(number, one["name"], int(one["default_samplerate"]), one["max_input_channels"], number == default)
        for number, one in enumerate(sounddevice.query_devices())
        if one["max_input_channels"]
    ]


def _chosen(device: Device) -> Microphone:
    if not (known := microphones()):
        raise EarmarkError(NO_MICROPHONE)
    if device is None:
        return max(known, key=lambda one: one.is_default)
    wanted = str(device).casefold()
    exact = [one for one in known if wanted in (str(one.number), one.name.casefold())]
    found = exact or [one for one in known if wanted in one.name.casefold() and not wanted.isdecimal()]
    if len(found) != 1:
        choices = ", ".join(f"{one.number} ({one.name})" for one in found or known)
        raise EarmarkError(f"{device}: matches {len(found) or 'no'} microphones; choose from {choices}")
    return found[0]


def microphone_format(rate: int | None = None, channels: int | None = None, device: Device = None) -> tuple[int, int]:
    """A rate and a channel count that the microphone offers: 16 kHz mono if it can, otherwise its own."""
    sounddevice, microphone, refusal = load_sounddevice(), _chosen(device), None
    # A sound system may mix its channels down to the number asked for.
    most, chosen = min(microphone.channels, MAX_CHANNELS), chosen_channel.get()
    usual = [most, max(chosen, 2)] if chosen else [1, 2, most]
    for tried_rate in [rate] if rate else [SAMPLE_RATE, microphone.sample_rate]:
        for tried in [channels] if channels else usual:
            try:
                sounddevice.check_input_settings(microphone.number, tried, "int16", samplerate=tried_rate)
                return tried_rate, tried
            except sounddevice.PortAudioError as error:
                refusal = error
    raise EarmarkError(f"{microphone.name}: refuses the format ({refusal}); try another rate or channels")


def _wait_for(stream: Any, frames: int, microphone: Microphone) -> None:
    """A blocking read would wait for ever on a microphone that has hung."""
    tries = round(DEAD_S / READ_S)
    for tried in range(tries):
        if (missing := frames - stream.read_available) <= 0:
            return
        if tried == tries // 2:
            # Said now, since closing a stream on a hung sound server can hang too.
            _log.warning("%s: has given nothing for %d s", microphone.name, DEAD_S // 2)
        time.sleep(READ_S * max(missing / frames, 0.5))
    raise EarmarkError(f"{microphone.name}: has stopped giving audio; check that it is connected")


def microphone_chunks(rate: int, channels: int, device: Device = None) -> Generator[bytes]:
    """Read on the caller's thread. The sound system's own buffer is the bounded queue."""
    sounddevice, microphone, frames = load_sounddevice(), _chosen(device), round(READ_S * rate)
    health = Health(microphone.name, rate, channels)
    try:
        with sounddevice.RawInputStream(rate, frames, microphone.number, channels, "int16", BUFFER_S) as stream:
            while True:
                _wait_for(stream, frames, microphone)
                buffer, overflowed = stream.read(frames)
                if overflowed:
                    _log.warning("audio from the microphone was dropped, as it was not read in time")
                yield health.hear(bytes(buffer))
    except sounddevice.PortAudioError as error:
        raise EarmarkError(f"{microphone.name}: failed ({error}); check that it is connected and not in use") from error


def microphone_samples(device: Device = None) -> Generator[Array]:
    """Floats at 16 kHz mono, `READ_S` at a time, whatever the microphone's own format."""
    rate, channels = microphone_format(device=device)
    resampled = ResampledStream(Resampler(rate, round(READ_S * SAMPLE_RATE)), channels)
    with closing(microphone_chunks(rate, channels, device)) as chunks:
        for chunk in chunks:
            yield from resampled(chunk)


def pipe_chunks(pipe: BufferedReader) -> Iterator[bytes]:
    """Whatever has arrived, as soon as it has."""
    return iter(partial(pipe.read1, PIPE_BYTES), b"")


def starts_as_wav(pipe: BufferedReader) -> bool:
    if pipe.isatty() or not (start := pipe.peek(4)[:4]):
        raise EarmarkError("standard input: no audio arrived; pipe in a WAV stream, or raw 16-bit little-endian PCM")
    return start in (b"RIFF", b"RF64")
