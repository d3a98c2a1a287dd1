"""From untrimmed takes to the words in them, and from clips to the negatives in them. Both are written in `ops`."""

from collections.abc import Callable, Sequence

import numpy as np

from earmark.device.formats.int8 import Int8
from earmark.device.methods.aligned.model import Network
from earmark.device.stages.features import SAMPLE_RATE, spectra
from earmark.device.stages.ops import Array
from earmark.trainer.aligned.voice.copies import IN_SENTENCES, Words, corrupted, encoded
from earmark.trainer.takes.trimming import CONTEXT_HOPS, loudness, main_utterance, near, word_spans
from earmark.trainer.takes.verdicts import Measures, hop_levels, measure

CLIP_COPIES = 5
PAUSE_HOPS = 50
Reader = Callable[[Array], Array]
"""Gives the samples of a numbered take at 16 kHz, padded with zeros to one length of whole frames."""


def _spectra(network: Network, samples: Array, pause_hops: int) -> Array:
    ops, front = network.ops, network.front
    power = spectra(ops, front, front.silence(), samples)[1]
    pause = np.zeros((pause_hops, power.shape[1]), np.float32)
    return ops.concat((pause, power, pause))


def find_words(network: Network, read: Reader, length_s: Array) -> tuple[Words, Measures]:
    """Sound further than `CONTEXT_HOPS` from a take's main utterance is dropped."""
    ops, takes = network.ops, np.arange(length_s.shape[0])
    power = ops.map(lambda take: _spectra(network, read(take), 1), takes)
    levels = ops.map(lambda take: hop_levels(ops, read(take)), takes)
    mel_power = (power @ network.filters)[:, 1:-1]

    def loudness_of(mel: Array) -> Array:
        return ops.map(lambda one: loudness(ops, one[None])[0], mel)

    def between_silence(hops: Array) -> Array:
        silence = np.zeros((len(takes), 1), np.float32)
        return ops.concat((silence, hops, silence), 1)

    level = loudness_of(mel_power)
    vowels = main_utterance(ops, level)
    kept = near(ops, vowels, 2 * CONTEXT_HOPS)
    close_level = loudness_of(mel_power * kept[:, :, None])
    start, end = word_spans(ops, close_level, vowels)
    words = Words(power, between_silence(kept), between_silence(close_level), start + 1, end + 1)
    return words, measure(ops, length_s, levels, mel_power, level, vowels)


def words_in(network: Network, takes: Sequence[Array], in_sentences: bool) -> Words:
    """`find_words` for takes of any lengths, in NumPy."""
    lengths = np.array([len(samples) for samples in takes])
    rows = [np.pad(samples, (0, int(lengths.max()) - len(samples))) for samples in takes]
    words, _ = find_words(network, rows.__getitem__, (lengths / SAMPLE_RATE).astype(np.float32))
    return words._replace(use=IN_SENTENCES) if in_sentences else words


def clip_frames(network: Network, samples: Array, noise: Int8, *draws: Array) -> Array:
    """A mistaken word as it is, then in other rooms and noise. `draws` are for one batch of `CLIP_COPIES`."""
    power = _spectra(network, samples, PAUSE_HOPS)[None]
    return encoded(network, network.ops.concat((power @ network.filters, corrupted(network, power, noise, *draws))))
