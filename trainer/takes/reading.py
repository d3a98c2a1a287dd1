"""From what the user gave to single utterances: reading, checking and splitting."""

import logging
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from earmark.audio.decoding import PIECE_S, Samples
from earmark.audio.sources import Sources, each_source, streams, whole, within
from earmark.device.errors import EarmarkError
from earmark.device.stages.features import HOP_SAMPLES, SAMPLE_RATE, FrontEnd, mel_power
from earmark.device.stages.ops import NUMPY, Array
from earmark.trainer.takes.trimming import CONTEXT_HOPS, LONG_PAUSE_HOPS, loudness, main_utterance, strong, word_spans
from earmark.trainer.takes.verdicts import HOPS_PER_S, MAX_WORD_S, MIN_TAKE_S, Verdict, hop_levels, measure, verdicts

MAX_TAKES = 10
MAX_RECORDING_S = 600
MIN_PAUSE_S, PAUSE_S = 0.2, 0.6

_log = logging.getLogger("earmark")


class TooLongError(EarmarkError):
    """A burst of speech is longer than a keyword can be."""


class Recording(NamedTuple):
    label: str
    samples: Samples


def _whole(label: str, pieces: Iterator[Samples]) -> Recording:
    complaint = f"{label}: is longer than {MAX_RECORDING_S // 60} minutes; give only the takes"
    return Recording(label, whole(within(pieces, MAX_RECORDING_S, complaint)))


def _mel_power(front: FrontEnd, samples: Samples) -> Array:
    past, pieces = front.silence(), []
    for start in range(0, len(samples), PIECE_S * SAMPLE_RATE):
        past, power = mel_power(NUMPY, front, past, samples[start : start + PIECE_S * SAMPLE_RATE])
        pieces.append(power)
    return np.concatenate(pieces)


def speech_level(front: FrontEnd, recording: Recording, may_clip: bool = True) -> Array:
    """[1, hops]: the power above the steady noise, in a recording that is fit to be a take."""
    label, samples = recording
    length_s = len(samples) / SAMPLE_RATE
    if length_s < MIN_TAKE_S:
        raise EarmarkError(f"{label}: is only {length_s:.2f} s long; record the whole word")
    hops = samples[: len(samples) // HOP_SAMPLES * HOP_SAMPLES]
    power = _mel_power(front, hops)[None]
    level = loudness(NUMPY, power)
    found = measure(NUMPY, np.array([length_s]), hop_levels(NUMPY, hops[None]), power, level, strong(NUMPY, level))
    # A recording may hold several utterances, whose lengths are checked one by one.
    match verdicts(NUMPY, found._replace(speech_s=np.zeros(1)))[0]:
        case Verdict.TOO_FAINT:
            db = 20 * np.log10(found.loudest_rms[0] + 1e-10)
            raise EarmarkError(f"{label}: is silent or too faint ({db:.0f} dB); record it closer to the microphone")
        case Verdict.NO_WORD:
            raise EarmarkError(f"{label}: holds only steady noise or clicks, and no word; record it again")
        case Verdict.CLIPPED:
            complaint = f"{label}: {found.clipped_share[0]:.0%} of the word is clipped; lower the microphone's gain"
            if not may_clip:
                raise EarmarkError(complaint)
            _log.warning("%s", complaint)
    return level


def _bursts(vowels: Array) -> list[tuple[int, int]]:
    """The first and last vowel of each utterance. What is too long for one word is cut at shorter pauses too."""
    hops = np.flatnonzero(vowels)
    pauses = np.diff(hops)
    pause: float = LONG_PAUSE_HOPS
    if hops[-1] - hops[0] > MAX_WORD_S * HOPS_PER_S:
        pause = np.clip(0.6 * pauses.max(), MIN_PAUSE_S * HOPS_PER_S, PAUSE_S * HOPS_PER_S)
    return [(int(burst[0]), int(burst[-1])) for burst in np.split(hops, np.flatnonzero(pauses > pause) + 1)]


def utterances(recording: Recording, level: Array) -> list[Recording]:
    """Each loud burst in a recording, with the sound around it. `level` is from `speech_level`."""
    bursts = _bursts(strong(NUMPY, level)[0])
    energies = [level[0, first : last + 1].sum() for first, last in bursts]
    fences = [0, *((left[1] + right[0]) // 2 for left, right in pairwise(bursts)), level.shape[1]]
    words = [index for index, energy in enumerate(energies) if energy >= 0.05 * max(energies)]
    found = []
    for index in words:
        first, last = bursts[index]
        label = recording.label if len(words) == 1 else f"{recording.label} at {first / HOPS_PER_S:.1f} s"
        if last - first > MAX_WORD_S * HOPS_PER_S:
            raise TooLongError(
                f"{label}: the speech lasts {(last - first) / HOPS_PER_S:.1f} s, and a keyword may last "
                f"{MAX_WORD_S:g} s; say only the keyword, in a quiet place, with a pause between repetitions"
            )
        start, stop = max(first - CONTEXT_HOPS, fences[index]), min(last + CONTEXT_HOPS, fences[index + 1])
        found.append(Recording(label, recording.samples[start * HOP_SAMPLES : stop * HOP_SAMPLES].copy()))
    return found


def word_span(
    front: FrontEnd, samples: Samples, within_s: tuple[float, float] | None = None
) -> tuple[float, float] | None:
    """When the main utterance, or all that is said `within_s`, starts and stops, in seconds, if there is any."""
    if len(samples) < MIN_TAKE_S * SAMPLE_RATE:
        return None
    level = loudness(NUMPY, _mel_power(front, samples[: len(samples) // HOP_SAMPLES * HOP_SAMPLES])[None])
    if within_s:
        times = np.arange(level.shape[1]) / HOPS_PER_S
        level = level * ((times >= within_s[0]) & (times <= within_s[1] + 2 / HOPS_PER_S))
    if not (vowels := (strong if within_s else main_utterance)(NUMPY, level)).any():
        return None
    first, last = word_spans(NUMPY, level, vowels)
    return float(first[0]) / HOPS_PER_S, float(last[0] + 1) / HOPS_PER_S


def recordings(front: FrontEnd, sources: Sources, rate: int) -> Iterator[tuple[Recording, Array]]:
    """Each with its `speech_level`."""
    if not (listed := each_source(sources)):
        raise EarmarkError("there are no takes; give about five recordings of the keyword")
    for stream in streams(listed, rate, "take"):
        yield (recording := _whole(*stream)), speech_level(front, recording)


def spread[T](items: Sequence[T], most: int) -> list[T]:
    return [items[index] for index in np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)]


def at_most(takes: Sequence[Recording], most: int = MAX_TAKES) -> list[Recording]:
    if len(takes) > most:
        _log.warning("using %d of the %d takes, spread evenly through them", most, len(takes))
    return spread(takes, most)


def read_takes(front: FrontEnd, sources: Sources, rate: int, most: int = MAX_TAKES) -> list[Recording]:
    """At most `most` utterances, found by their energy alone."""
    return at_most([take for one in recordings(front, sources, rate) for take in utterances(*one)], most)
