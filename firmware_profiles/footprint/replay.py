"""Speech to measure with, and a microphone that needs no sound card."""

import os
from pathlib import Path

import numpy as np

from earmark.audio.decoding import at_rate, decode
from earmark.device.host.chunks import as_pcm
from earmark.device.stages.features import SAMPLE_RATE

PACES = (1.0, 0.9, 1.12)
"""The speech is played at each, so that a keyword that it does not hold still finds something to propose."""


def replayed(speech: Path, rate: int, channels: int) -> bytes:
    samples = decode(speech)
    paced = np.concatenate([at_rate(samples, round(SAMPLE_RATE / pace)) for pace in PACES])
    return as_pcm(np.repeat(at_rate(paced, rate), channels))


def file_microphone(pcm: bytes, folder: Path) -> dict[str, str]:
    """An environment in which the default microphone is an ALSA device that gives `pcm`, as fast as it is read."""
    (folder / "microphone.raw").write_bytes(pcm)
    path = str(folder / "microphone.raw").replace("\\", "\\\\").replace('"', '\\"')
    device = f'pcm.!default {{ type file; slave.pcm {{ type null }} file "/dev/null"; infile "{path}" }}\n'
    (folder / "alsa.conf").write_text(device)
    return os.environ | {"ALSA_CONFIG_PATH": str(folder / "alsa.conf")}
