"""A fake sound system does what a real one cannot be made to do on demand."""

import sys
import time
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

import earmark
from earmark.device.host.microphone import microphone_chunks, microphone_format, microphone_samples


class PortAudioError(Exception):
    pass


class Stream:
    """It returns its `reads` until it is unplugged."""

    def __init__(self):
        self.reads, self.read_available, self.opened = [], 1 << 20, None

    def read(self, frames):
        if not self.reads:
            raise PortAudioError("Device unavailable")
        return self.reads.pop(0)


@pytest.fixture
def stream(monkeypatch):
    """Of a system whose microphones offer only 44.1 kHz stereo."""
    fake = Stream()

    def check(device, channels, dtype, samplerate):
        if (samplerate, channels) != (44100, 2):
            raise PortAudioError("Invalid sample rate")

    def open_stream(rate, frames, device, *_):
        fake.opened = device
        return nullcontext(fake)

    devices = [("Speaker", 0), ("USB one", 2), ("USB two", 2)]
    system = SimpleNamespace(
        PortAudioError=PortAudioError,
        default=SimpleNamespace(device=(2, 0)),
        query_devices=lambda: [{"name": n, "default_samplerate": 44100.0, "max_input_channels": c} for n, c in devices],
        check_input_settings=check,
        RawInputStream=open_stream,
    )
    monkeypatch.setitem(sys.modules, "sounddevice", system)
    return fake


def test_it_opens_at_the_microphones_own_format_and_converts(stream):
    assert microphone_format() == (44100, 2)
    with pytest.raises(earmark.EarmarkError, match="USB two: refuses the format"):
        microphone_format(rate=16000)
    tone = np.repeat(9000 * np.sin(2 * np.pi * 1000 * np.arange(17640) / 44100), 2).astype("<i2")
    stream.reads += [(piece.tobytes(), False) for piece in np.split(tone, 10)]
    blocks = microphone_samples()
    spectrum = np.abs(np.fft.rfft(np.concatenate([next(blocks) for _ in range(10)][2:])))
    assert spectrum.argmax() == 320
    assert np.sort(spectrum)[-2] < spectrum.max() / 1000


@pytest.mark.parametrize(("device", "number"), [(None, 2), (1, 1), ("1", 1), ("usb ONE", 1), ("two", 2)])
def test_a_microphone_is_chosen_by_number_or_name(stream, device, number):
    stream.reads.append((b"\1\0", False))
    next(microphone_chunks(44100, 2, device))
    assert stream.opened == number
    assert [(one.number, one.is_default) for one in earmark.microphones()] == [(1, False), (2, True)]


@pytest.mark.parametrize("device", ["USB", "Speaker", 7])
def test_no_other_microphone_stands_in(stream, device):
    with pytest.raises(earmark.EarmarkError, match=r"choose from 1 \(USB one\), 2"):
        microphone_format(device=device)


def test_it_never_goes_deaf_silently(stream, lantern, caplog, monkeypatch):
    spotter = earmark.Spotter(lantern, sample_rate=44100, channels=2, backend="numpy")
    stream.reads += [(b"\1\0", True), *[(bytes(7056), False)] * 300]
    with pytest.raises(earmark.EarmarkError, match="Device unavailable"):
        list(earmark.listen(spotter))
    assert ["dropped" in caplog.messages[0], "muted" in caplog.messages[1], len(caplog.messages)] == [True, True, 2]
    stream.read_available = 0
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with pytest.raises(earmark.EarmarkError, match="stopped giving audio"):
        list(earmark.listen(spotter))
