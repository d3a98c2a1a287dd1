"""Both kinds of DTW against a search of every path, and the bounds that prune them."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

from earmark.device.encoders.network import Layer
from earmark.device.stages.ops import NEVER, NUMPY
from earmark.search.index.shards import Part
from earmark.search.matching import posteriorgram
from earmark.search.matching.embeddings import Embeddings
from earmark.search.matching.examples import best_example, fused, merged
from earmark.search.matching.matcher import Matcher
from earmark.search.matching.posteriorgram import COMPONENTS, DISTANCES, Posteriorgrams
from earmark.search.matching.stretch import Stretch
from earmark.search.matching.warping import END_SLACK, Segmental, Subsequence

REACH = 2
seeds, row_counts = st.integers(0, 2**32 - 1), st.integers(1, 9)


def _windows(warp, seed, rows):
    """Half of the draws are coarse, so that paths tie."""
    cells = -np.random.default_rng(seed).random((rows, len(warp.offsets(rows)), 4), np.float32)
    return cells.round(1) if seed % 2 else cells


def _best_subsequence(cells):
    @cache
    def onward(row, column, may_stay):
        if column >= cells.shape[1]:
            return -np.inf
        if row == len(cells) - 1:
            return cells[row, column] if column >= cells.shape[1] - 2 * END_SLACK - 1 else -np.inf
        return cells[row, column] + max(onward(row + 1, column + step, step > 0) for step in (0, 1, 2)[not may_stay :])

    return max(onward(0, column, True) for column in range(cells.shape[1]))


def _best_segment(cells):
    @cache
    def onward(row, column):
        if not 0 <= column - row <= 2 * REACH:
            return -np.inf
        if row == len(cells) - 1:
            return cells[row, column]
        return cells[row, column] + max(onward(row + 1, column), onward(row + 1, column + 1), onward(row, column + 1))

    return onward(0, REACH)


@pytest.mark.parametrize(("warp", "oracle"), [(Subsequence(), _best_subsequence), (Segmental(REACH), _best_segment)])
@settings(max_examples=60)
@given(seed=seeds, rows=row_counts)
def test_a_match_is_the_best_of_all_paths_and_never_above_its_bound(warp, oracle, seed, rows):
    windows = _windows(warp, seed, rows)
    matches, paths = warp.best(windows)
    np.testing.assert_allclose(matches, [oracle(windows[..., n]) / rows for n in range(4)], atol=1e-5)
    assert (matches <= warp.bound(windows)).all()
    assert (np.diff(paths) >= 0).all()
    along = np.take_along_axis(windows, paths.T[:, None], 1).mean((0, 1))
    # A segmental path may take further cells in a row.
    assert (along >= matches - 1e-5).all()
    assert isinstance(warp, Segmental) or np.allclose(along, matches, atol=1e-5)


@pytest.mark.parametrize("warp", [Subsequence(), Segmental(REACH)])
def test_a_slow_copy_is_traced_through_the_noise_around_it(warp):
    path = len(warp.offsets(6)) - 9 + np.array([0, 1, 3, 4, 5, 6]) + isinstance(warp, Segmental)
    windows = np.full((6, len(warp.offsets(6)), 1), -1, np.float32)
    windows[np.arange(6), path] = 0
    assert warp.best(windows)[1][0, [0, 3, 4, 5]].tolist() == path[[0, 3, 4, 5]].tolist()


def _random_space(random, distance):
    """And 1,500 stored frames that change slowly, as speech does."""
    if distance is None:
        space, width = Embeddings(), 16
    else:
        weight = np.vstack((random.normal(0, 0.02, (13, COMPONENTS)), np.zeros((13, COMPONENTS))))
        space, width = Posteriorgrams(Layer(weight.astype("f4"), np.zeros(COMPONENTS, "f4")), distance), 13
    stored = random.normal(0, 30, (500, width)).clip(-127, 127).astype(np.int8).repeat(3, 0)
    stored[:, 0] = 60
    return space, stored


@pytest.mark.parametrize("distance", [None, *DISTANCES])
@given(seed=seeds, rows=st.integers(3, 30), stride=st.sampled_from([1, 2]), shares=st.tuples(*[st.floats(0, 1)] * 2))
def test_pruning_changes_no_result(distance, seed, rows, stride, shares):
    space, stored = _random_space(np.random.default_rng(seed), distance)
    stretch, query = (
        Stretch(space, [Part("a", 0, stored[:700]), Part("b", 0, stored[700:])]),
        space.frames(stored[90:][:rows]),
    )
    heights, places = stretch.peaks(query, stride, NEVER, prune=False)
    # Floors that some match equals exactly are where a bound that rounded low would show.
    scores = heights, stretch.aligned(query, places)[0]
    floors = tuple(float(np.quantile(own, share, method="lower")) for own, share in zip(scores, shares, strict=True))
    pruned, whole = (
        Matcher(space, 0, query, stride, prune, [], [], None, floors).shortlist(stretch) for prune in (True, False)
    )
    np.testing.assert_array_equal(pruned[0], whole[0])
    np.testing.assert_array_equal(pruned[1], whole[1])


@pytest.mark.parametrize("distance", [None, *DISTANCES])
def test_pruning_skips_most_places_when_one_stands_out(distance):
    space, stored = _random_space(np.random.default_rng(0), distance)
    stretch, query = Stretch(space, [Part("a", 0, stored)]), space.frames(stored[90:120])
    _, places = stretch.peaks(query, 1, NEVER, prune=False)
    matches, paths = stretch.aligned(query, places)
    assert abs(paths[matches.argmax(), 0] - 90) <= 3
    assert np.mean(stretch.aligned(query, places, matches.max())[0] == NEVER) > 0.8


def test_posteriorgrams_are_the_fitted_mixtures_posteriors_floored_and_smoothed(tmp_path, speech, monkeypatch):
    fitted, fit = [], GaussianMixture.fit
    monkeypatch.setattr(GaussianMixture, "fit", lambda self, frames: fitted.append(fit(self, frames)))
    stored = np.concatenate(list(posteriorgram.encode([speech.astype("f4") / 32768])))
    posteriorgram.fit(stored, tmp_path / "mixture")
    exact, share = fitted[0].predict_proba(stored.astype(float)), posteriorgram.SMOOTHING
    ours = posteriorgram.method(tmp_path / "mixture").space.frames(stored)
    np.testing.assert_allclose(ours, (1 - share) * exact + share / COMPONENTS, atol=2e-3)


def test_the_distances_are_the_published_ones():
    p, q = np.random.default_rng(0).dirichlet(np.ones(COMPONENTS), 2).astype(np.float32)
    published = [p @ q, p @ q / np.linalg.norm(p) / np.linalg.norm(q), np.sqrt(p * q).sum()]
    ours = [Posteriorgrams(None, distance).similarity(p[None], q[None]).item() for distance in DISTANCES]
    np.testing.assert_allclose(ours, np.log(published), rtol=1e-4)


@pytest.mark.parametrize("distance", [None, "cosine"])
def test_the_best_example_is_typical_and_a_merger_is_nearer_the_word_than_any_example(distance):
    random = np.random.default_rng(0)
    space, stored = _random_space(random, distance)
    word, stray = space.frames(stored[:30]), space.frames(stored[300:330])
    noisy = [space.frames((stored[:30] + random.normal(0, 15, stored[:30].shape)).round()) for _ in range(5)]
    if distance is None:
        word, stray, *noisy = map(NUMPY.unit_length, (word, stray, *noisy))
    assert best_example(space, [stray, noisy[0], word, noisy[1]]) is word

    def likeness(rows):
        return (NUMPY.unit_length(rows) * NUMPY.unit_length(word)).sum(1).mean()

    assert likeness(merged(space, noisy)) > max(map(likeness, noisy))
    assert len(merged(space, [word, word.repeat(2, 0), word[::2]])) == len(word)


def test_a_fused_match_lies_between_the_mean_and_the_best():
    matches = np.array([[-0.2, -300.0], [-0.8, -300.0]])
    assert -0.5 < fused(matches)[0] < -0.2
    assert fused(matches)[1] == -300
