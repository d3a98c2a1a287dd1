"""Each stage against a slow and obvious way of doing the same."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter, stft

from earmark.device.encoders.clarity import CLARITY_SCALE
from earmark.device.encoders.network import Layer, encode
from earmark.device.encoders.separable import SeparableShape
from earmark.device.formats.int8 import dequantize, quantize
from earmark.device.methods.aligned import alignment, guard, response
from earmark.device.stages.features import FrontEnd, spectra
from earmark.device.stages.ops import NUMPY
from earmark.device.stages.resampling import Resampler
from earmark.device.stages.scores import DEFAULT_SCORE, rate_scores

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@given(seeds, st.integers(1, 9))
def test_the_encoder_in_blocks_matches_plain_loops(random, cut):
    shape = SeparableShape(4, 6, 3, (1, 2), outputs=5, lag_frames=0, patch_filters=3, hidden=7)
    layers = [Layer(random.normal(size=size), random.normal(size=size[1])) for size in shape.weight_shapes(16)]
    log_mel = random.normal(size=(20, 16))

    def through(x, number):
        return x @ layers[number].weight + layers[number].bias

    padded = np.pad(log_mel, ((2, 0), (0, 0)))
    patches = np.array([[padded[t : t + 4, b : b + 8].ravel() for b in (0, 4, 8)] for t in range(0, 20, 2)])
    hidden = through(through(patches, 0).clip(0).reshape(10, -1), 1)
    for first, dilation in ((2, 1), (5, 2)):
        taps = np.kron(layers[first].weight[::-1].T, np.eye(1, dilation)[0])
        filtered = np.stack([lfilter(own, 1, channel) for own, channel in zip(taps, hidden.T, strict=True)], 1)
        hidden = hidden + through(through(filtered, first + 1).clip(0), first + 2)
    state, early = encode(NUMPY, shape, layers, shape.blank_state(16), log_mel[: 2 * cut])
    late = encode(NUMPY, shape, layers, state, log_mel[2 * cut :])[1]
    np.testing.assert_allclose(np.concatenate([early, late]), through(hidden, 8), atol=1e-6)


def test_spectra_match_scipy():
    front, samples = FrontEnd(), np.random.default_rng(0).normal(0, 0.1, 3200).astype(np.float32)
    theirs = stft(np.pad(samples, (240, 0)), nperseg=400, noverlap=240, boundary=None)[2].T * front.window.sum()
    np.testing.assert_allclose(spectra(NUMPY, front, front.silence(), samples)[1], np.abs(theirs) ** 2, atol=1e-4)


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 48000, 192000])
def test_resampling_keeps_speech_and_drops_what_would_alias(rate):
    def level_db(hz):
        resampler = Resampler(rate, 1280)
        resample, state, blocks = resampler.bind(NUMPY), resampler.silence(), []
        for block in np.sin(2 * np.pi * hz * np.arange(5 * resampler.input_samples) / rate).reshape(5, -1):
            state, output = resample(state, block.astype(np.float32))
            blocks.append(output)
        spectrum = np.abs(np.fft.rfft(np.concatenate(blocks[1:]))) / 2560
        assert np.sort(spectrum)[-2] < 1e-3
        return 20 * np.log10(spectrum.max())

    assert abs(level_db(1000)) < 0.1
    assert abs(level_db(min(rate, 16000) * 0.4375)) < 0.5
    assert rate < 22050 or level_db(9000) < -60


@given(seeds, st.floats(8, response.WINDOW_FRAMES), st.sampled_from([1, 4, 20]))
def test_response_is_the_weighted_sum_of_ordered_histograms(random, length, steps):
    posteriors = random.dirichlet(np.ones(12), response.WINDOW_FRAMES - 1 + 20).astype(np.float32)
    weights = random.normal(size=(12, response.PARTS)).astype(np.float32)
    shares = response.part_shares(NUMPY, np.float32([length]))
    histograms = [posteriors[t : t + response.WINDOW_FRAMES].T @ shares for t in range(20)]
    padded = np.pad(posteriors @ weights, ((0, -len(posteriors) % steps), (0, 0))).reshape(-1, steps, response.PARTS)
    curve = np.zeros(400)
    for block, sums in enumerate(response.contributions(NUMPY, padded, response.spreading(NUMPY, shares, steps))):
        curve[block * steps :][: len(sums)] += sums
    np.testing.assert_allclose(np.sum(histograms, 1), 1, atol=1e-5)
    whole_windows = curve[response.WINDOW_FRAMES - 1 :][:20]
    np.testing.assert_allclose(whole_windows, [(h * weights).sum() for h in histograms], atol=1e-4)
    assert not shares[: -int(np.ceil(length))].any()


def test_a_peak_is_positive_and_the_highest_nearby():
    curve = np.full(80, -1.0, np.float32)
    curve[[17, 20, 28, 40, 60]] = 1, 2, 1.5, -0.5, 0.1
    found = np.flatnonzero(response.peaks(NUMPY, curve[:, None])) + response.PEAK_BEFORE_FRAMES
    assert found.tolist() == [20, 60]
    curve[21] = 2.00005
    assert np.count_nonzero(response.peaks(NUMPY, curve[:, None])) == 2
    assert not response.peaks(NUMPY, np.ones((80, 1), np.float32)).any()


@given(seeds, st.floats(16, 88))
def test_alignment_finds_the_best_path(random, length):
    template = NUMPY.unit_length(random.normal(size=(alignment.ROWS, 8)).astype(np.float32))
    frames = NUMPY.unit_length(random.normal(size=(260, 8)).astype(np.float32))
    length, newest = np.float32([length]), np.array([230, 259])
    for path, last in zip(
        alignment.align(NUMPY, template, length, partial(NUMPY.take, frames), newest), newest, strict=True
    ):
        ago = np.rint(np.arange(alignment.COLUMNS, dtype="f4")[::-1] * (length / (2 * alignment.ROWS))).astype(int)
        similarity = template @ frames[last - ago].T
        best = similarity[0]
        for row in similarity[1:]:
            best = row + [max(best[max(column - 4, 0) : column], default=-np.inf) for column in range(len(row))]
        assert (template * frames[path]).sum() == pytest.approx(best[ago <= alignment.END_FRAMES].max(), abs=1e-3)


@given(seeds)
def test_alignment_skips_a_short_pause_but_not_a_long_one_or_other_speech(random):
    sounds = NUMPY.unit_length(random.normal(size=(300, 64)).astype(np.float32))
    before, word, other = sounds[:200], sounds[200:232], sounds[240:265]

    def rows_matched(between, skip_pauses):
        frames = np.concatenate([before, word[:8], between, word[8:]])
        at, newest = partial(NUMPY.take, frames), np.array([len(frames) - 1])
        path = alignment.align(NUMPY, word, np.float32([32]), at, newest, skip_pauses)[0]
        return ((frames[path] * word).sum(1) > 0.99).sum()

    pause = np.tile(sounds[-1], (25, 1))
    assert rows_matched(pause, True) >= 29
    assert max(rows_matched(pause, False), rows_matched(other, True), rows_matched(pause.repeat(2, 0), True)) <= 26


@given(seeds)
def test_a_long_vowel_is_no_pause(random):
    sounds = NUMPY.unit_length(random.normal(size=(204, 64)).astype(np.float32))
    frames = np.concatenate([sounds[:200], sounds[200:].repeat(24, 0)])
    template, at = frames[201::3], partial(NUMPY.take, frames)
    path = alignment.align(NUMPY, template, np.float32([96]), at, np.array([len(frames) - 1]), True)[0]
    assert (frames[path] * template).sum(1).min() > 0.99


@pytest.mark.parametrize(
    ("wrong_rows", "clear", "guarded"), [((22, 29), 1, True), ((22, 29), -1, False), ((5, 12), 1, False)]
)
def test_the_guard_minds_only_an_ending_that_is_clearly_wrong(wrong_rows, clear, guarded):
    random = np.random.default_rng(0)
    template = NUMPY.unit_length(random.normal(size=(alignment.ROWS, 64)).astype(np.float32) * (np.arange(64) < 63))
    copies = random.normal(0.8, 0.12, (96, alignment.ROWS))
    ending = guard.ending_table(NUMPY, np.full(alignment.ROWS, 0.9), copies, np.float32([28]))
    said = template.copy()
    said[slice(*wrong_rows)] *= 0.4
    said[:, -1] = clear * CLARITY_SCALE / 2
    scores = np.float32([[4, -1], [4, -1]])
    right, wrong = guard.guarded(NUMPY, scores, np.stack([template, said]), template, ending)
    assert right.tolist() == [4, -1]
    assert guard.DOUBTED_SCORE < wrong[0] < DEFAULT_SCORE if guarded else wrong[0] == 4
    assert wrong[1] == -1


def test_scores_rise_strictly_and_are_never_clipped(lantern):
    knots, scores = calibration = lantern.templates[0].calibration
    np.testing.assert_allclose(rate_scores(NUMPY, knots, calibration), scores, atol=1e-4)
    assert (np.diff(rate_scores(NUMPY, np.linspace(-20, 20, 2000, dtype=np.float32), calibration)) > 0).all()


@given(seeds)
def test_int8_is_within_half_a_step(random):
    table = (random.normal(size=(50, 4)) * [0, 1e-4, 1, 1e4]).astype(np.float32)
    stored = quantize(NUMPY, table)
    assert stored.values.dtype == np.int8
    assert (np.abs(dequantize(NUMPY, stored) - table) <= np.abs(table).max(0) / 253).all()
