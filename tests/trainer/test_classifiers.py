import numpy as np
import pytest
from scipy.special import softmax
from sklearn.mixture import GaussianMixture
from sklearn.svm import LinearSVC

from earmark.device.formats.int8 import dequantize
from earmark.device.methods.aligned.vote import MEMBERS
from earmark.device.stages.ops import NUMPY
from earmark.device.stages.scores import rate_scores
from earmark.trainer.aligned.bagging import train_members
from earmark.trainer.aligned.learning import VOTE_TAIL
from earmark.trainer.base.banks import mixture_layer
from earmark.trainer.enrol.calibration import Tail, calibrate


def test_the_solver_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    labels = np.repeat([1, -1], [60, 240]).astype(np.float32)
    features = (random.normal(0.2, 0.3, (300, 200)) + 0.04 * labels[:, None]).astype(np.float32)
    costs = (random.choice([0, 0.01, 0.04], (300, 3))).astype(np.float32)
    weight, bias = train_members(NUMPY, features, labels, costs)
    centred = features - features.mean(0)
    for member, cost in enumerate(costs.T):
        theirs = LinearSVC(tol=1e-8).fit(centred, labels, sample_weight=cost).decision_function(centred)
        np.testing.assert_allclose(features @ weight[:, member] + bias[member], theirs, atol=0.01)


def test_the_members_differ(lantern):
    assert np.linalg.matrix_rank(dequantize(NUMPY, lantern.templates[0].member_weights), tol=0.02) == MEMBERS


def test_posteriors_agree_with_scikit_learn():
    frames = NUMPY.unit_length(np.random.default_rng(0).normal(size=(500, 6)))
    mixture = GaussianMixture(5, covariance_type="spherical", random_state=0).fit(frames)
    weight, bias = mixture_layer(mixture, temperature=1).unpacked(NUMPY)
    np.testing.assert_allclose(softmax(frames @ weight + bias, 1), mixture.predict_proba(frames), atol=0.02)


@pytest.mark.parametrize("asked", [0.5, 2, 10, 50])
def test_calibration_predicts_the_rate_on_unseen_peaks(asked):
    random = np.random.default_rng(0)
    unseen_hours, rates = 200, []
    unseen = np.sort(random.normal(size=5000 * unseen_hours))[-20_000:].astype(np.float32)
    for _ in range(30):
        peaks = np.sort(random.normal(size=2500))[-200:].astype(np.float32)
        scores = rate_scores(NUMPY, unseen, calibrate(NUMPY, peaks, hours=0.5))
        rates.append((scores >= -np.log10(asked)).sum() / unseen_hours)
    assert asked / 2 < np.mean(rates) < asked * 2


def test_a_usual_slope_steadies_the_dial():
    """Peaks whose tail is exponential, at the usual slope: the rate that each keyword really gets varies less."""
    random, per_decade = np.random.default_rng(0), 0.33

    def spread(known):
        draws = (random.exponential(per_decade / np.log(10), 200).astype(np.float32) for _ in range(200))
        tables = (calibrate(NUMPY, peaks, 0.5, known) for peaks in draws)
        rates = [400 * 10 ** (-np.interp(np.log10(2), scores, knots) / per_decade) for knots, scores in tables]
        assert 0.3 < np.median(rates) < 0.8
        return np.log(rates).std()

    assert spread(VOTE_TAIL) < 0.7 * spread(Tail(VOTE_TAIL.trials_per_hour))


def test_calibration_increases_even_when_peaks_tie():
    assert (np.diff(calibrate(NUMPY, np.zeros(60, np.float32), hours=0.04)) > 0).all()
