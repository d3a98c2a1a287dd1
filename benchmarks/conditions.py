"""Ways to make a quiet stream harder: noise, rooms, gain, a telephone and pace."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import av
import numpy as np
from av.filter import Graph
from scipy.signal import butter, fftconvolve, resample_poly, sosfilt

from earmark.audio.mixing import diffuse_echo, looped, room_response, under
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array

Span = tuple[float, float, str]
SNRS_DB = (20, 10, 5, 0)


class Stream(NamedTuple):
    samples: Array
    spans: Sequence[Span]


Condition = Callable[[Stream], Stream]


def _in_noise(noise: Array, snr_db: float, stream: Stream) -> Stream:
    """Each clip, with the pause before it, gets its own stretch of the noise."""
    random, mixed = np.random.default_rng(0), stream.samples.copy()
    for start, stop in pairwise([0, *(int(stop * SAMPLE_RATE) for _, stop, _ in stream.spans)]):
        clip = mixed[start:stop]
        clip += under(clip, looped(noise, int(random.integers(len(noise))), len(clip)), snr_db)
    return stream._replace(samples=mixed)


def _in_room(decay_s: float, direct_db: float, stream: Stream) -> Stream:
    """A simulated room: the direct sound, then noise that falls by 60 dB in `decay_s`."""
    echo = diffuse_echo(np.random.default_rng(0), decay_s, int(decay_s * SAMPLE_RATE))
    return stream._replace(samples=fftconvolve(stream.samples, room_response(echo, direct_db))[: len(stream.samples)])


def _with_gain(db: float, stream: Stream) -> Stream:
    return stream._replace(samples=stream.samples * 10 ** (db / 20))


def _by_telephone(stream: Stream) -> Stream:
    band = sosfilt(butter(4, (300, 3400), "bandpass", fs=SAMPLE_RATE, output="sos"), stream.samples)
    return stream._replace(samples=resample_poly(resample_poly(band, 1, 2), 2, 1))


def at_pace(pace: float, stream: Stream) -> Stream:
    """The pitch stays."""
    graph, frame = Graph(), av.AudioFrame.from_ndarray(stream.samples[None], "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    source = graph.add_abuffer(sample_rate=SAMPLE_RATE, format="flt", layout="mono", time_base=Fraction(1, SAMPLE_RATE))
    graph.link_nodes(source, graph.add("atempo", str(pace)), graph.add("abuffersink")).configure()
    graph.push(frame)
    graph.push(None)

    def pieces() -> Iterator[Array]:
        try:
            while True:
                yield graph.pull().to_ndarray()[0]
        except av.EOFError:
            return

    return Stream(
        np.concatenate(list(pieces())), [(start / pace, stop / pace, word) for start, stop, word in stream.spans]
    )


def conditions(noises: Mapping[str, Array]) -> dict[str, Condition]:
    return {
        "quiet": lambda stream: stream,
        **{f"{name}, {db} dB": partial(_in_noise, noise, db) for name, noise in noises.items() for db in SNRS_DB},
        **{f"room, {s} s, direct {db} dB": partial(_in_room, s, db) for s, db in ((0.3, 0), (0.6, -3), (0.9, -6))},
        **{f"gain {db:+} dB": partial(_with_gain, db) for db in (-30, -20, -10, 10)},
        "telephone band": _by_telephone,
        "25% faster": partial(at_pace, 1.25),
        "25% slower": partial(at_pace, 0.75),
    }
