"""Each part against an independent implementation, on every back end where it is exported."""

import numpy as np
import pytest
from scipy.ndimage import correlate1d
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import chi2_kernel, linear_kernel, rbf_kernel
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC, LinearSVC

import earmark
from earmark.device.formats.int8 import dequantize
from earmark.device.methods.histogram.classifier import Classifier, Layout
from earmark.device.methods.histogram.model import Labeller
from earmark.device.methods.histogram.words import WordStage
from earmark.device.stages import mfcc
from earmark.device.stages.ops import NUMPY
from earmark.device.stages.scores import rate_scores
from earmark.export.backends import choice as backends
from earmark.trainer.histogram import sentence_bag
from earmark.trainer.histogram.curves import Windows, sentence_margins, word_histograms, word_responses
from earmark.trainer.histogram.labels import LEAD_HOPS, feature_stream, hear
from earmark.trainer.histogram.word_bag import Tuning, WordPool
from tests.support import heard

KERNELS = {"chi-square": chi2_kernel, "rbf": rbf_kernel, "linear": lambda x, y, gamma: gamma * linear_kernel(x, y)}


def _run(backend, function, x):
    machine = backends.named(backend)(lambda ops: {"run": lambda v: {"y": function(ops, v["x"])}}, {"x": x})
    machine.run("run")
    return machine.get("y")


def _by_skl2onnx(estimator, x, **options):
    skl2onnx = pytest.importorskip("skl2onnx")
    from earmark.export.backends.onnx_backend import open_session

    model = skl2onnx.to_onnx(estimator, x[:1], options=options or None, target_opset=17)
    model.ir_version = 8
    return open_session(model.SerializeToString()).run(None, {"X": x})


def test_mfccs_are_kaldis(speech, backend):
    kaldi = pytest.importorskip("kaldi_native_fbank")
    samples = speech[:32000] + np.random.default_rng(0).normal(40, 20, 32000).astype(np.float32)
    options = kaldi.MfccOptions()
    options.frame_opts.dither = 0
    theirs = kaldi.OnlineMfcc(options)
    theirs.accept_waveform(16000, [0] * 240 + samples.tolist())
    expected = np.array([theirs.get_frame(row) for row in range(theirs.num_frames_ready)])
    ours = _run(backend, lambda ops, x: mfcc.cepstra(ops, mfcc.FRAMING.silence(), x)[1], samples / 32768)
    np.testing.assert_allclose(ours, expected, atol=0.02)
    slope = correlate1d(expected, np.arange(-2, 3) / 10, 0)
    whole = np.concatenate([expected, slope, correlate1d(slope, np.arange(-2, 3) / 10, 0)], 1)
    np.testing.assert_allclose(mfcc.mfccs(samples / 32768, derivatives=True)[4:-4], whole[4:-4], atol=0.02)


def test_labels_are_scikit_learns(histogram_base, speech, backend):
    model, rows = histogram_base.model, next(feature_stream([speech[:64000] / np.float32(32768)]))[0]
    mixture = GaussianMixture(model.components, covariance_type="diag")
    mixture.weights_, mixture.means_ = np.exp(model.log_weights), dequantize(NUMPY, model.means)
    mixture.precisions_cholesky_ = np.exp(-dequantize(NUMPY, model.log_deviations))
    ours = _run(backend, lambda ops, x: Labeller(ops, model)(x), rows)
    assert (model.components, rows.shape[1]) == (500, 39)
    assert len(set(ours)) > 50
    assert np.mean(ours == mixture.predict(rows)) > 0.995
    assert np.mean(ours == _by_skl2onnx(mixture, rows)[0].ravel()) > 0.995


@pytest.mark.parametrize("kernel", KERNELS)
def test_word_svms_are_scikit_learns(kernel, backend):
    random = np.random.default_rng(0)
    words = [random.integers(20 * (n >= 6), 20 * (n >= 6) + 40, random.integers(40, 80)) for n in range(12)]
    pool = WordPool(words, np.ones(6), kernel, 2, 60)
    duals, bias = pool.bag(random, Tuning(2.0, 10), np.arange(6), 1)
    classifier = Classifier(Layout(kernel, 2.0, 2, 60, 60, 1), *pool.sparse(duals), bias, *[None] * 4)
    tests = word_histograms([random.integers(n, n + 40, 60) for n in range(20)], 2, 60)
    train, dense = np.ascontiguousarray(pool.support.T), tests.toarray()
    oracle = SVC(C=10, kernel=lambda x, y: KERNELS[kernel](x, y, gamma=2.0)).fit(train, np.arange(12) < 6)
    expected = oracle.decision_function(dense)
    ours = _run(backend, lambda ops, x: WordStage(ops, classifier).responses(x), dense)[:, 0]
    assert np.ptp(expected) > 0.3
    np.testing.assert_allclose(ours, expected, atol=0.02)
    np.testing.assert_allclose(word_responses(classifier, tests)[:, 0], ours, atol=1e-4)
    if kernel == "rbf":
        plain = SVC(C=10, gamma=2.0).fit(train, np.arange(12) < 6)
        # For an SVC of two classes, skl2onnx has the decision function in the first column.
        np.testing.assert_allclose(ours, _by_skl2onnx(plain, dense, zipmap=False)[1][:, 0], atol=0.02)


def test_sentence_svms_are_scikit_learns():
    random, truths = np.random.default_rng(0), np.arange(40) < 20
    features = (random.normal(size=(40, 3, 4)) + truths[:, None, None] * [1, 0, 0.3, 1] - 8).astype(np.float32)
    weights, bias = sentence_bag.train_sentence_bags(random, features, truths, 1)
    for bag, rows in enumerate(features.transpose(1, 0, 2)):
        scaled = (rows - rows.mean(0)) / rows.std(0)
        oracle = LinearSVC(C=sentence_bag.COST, tol=1e-8).fit(scaled, truths)
        ours = rows @ dequantize(NUMPY, weights)[:, bag] + bias[bag]
        np.testing.assert_allclose(ours, oracle.decision_function(scaled), atol=0.03)
        np.testing.assert_allclose(ours, _by_skl2onnx(oracle, scaled, raw_scores=True)[1][:, 1], atol=0.03)


def test_the_largest_bags_auc_is_scikit_learns_and_wins_ties():
    random, truths = np.random.default_rng(0), np.arange(30) < 10
    margins = random.normal(size=(30, 51, 51)) + 0.03 * truths[:, None, None]
    aucs = sentence_bag.size_map(random, margins, truths)
    assert aucs[-1, -1] == pytest.approx(roc_auc_score(truths, (margins > 0).mean((1, 2))))
    assert aucs[0, 0] < aucs[-1, -1]
    assert sentence_bag.best_sizes(np.ones((26, 26))) == (51, 51)
    assert sentence_bag.best_sizes(np.eye(26, k=3) * (np.arange(26) == 5)) == (5, 11)


def test_global_features_are_the_papers():
    windows = Windows(None, np.array([0, 4]))
    features = windows.features(np.array([[1], [3], [1], [3], [0], [-4]], np.float32))
    np.testing.assert_allclose(features[:, 0], [[3, 1, 2, 2], [0, -2, -1, 2]], rtol=1e-3)


def test_ordered_histograms_tell_the_order():
    words = [np.array([0, 0, 1, 2]), np.array([1, 2, 0, 0])]
    assert word_histograms(words, 1, 3).toarray().tolist() == [[0.5, 0.25, 0.25]] * 2
    assert word_histograms(words, 2, 3).toarray()[0].tolist() == [0.5, 0, 0, 0, 0.25, 0.25]


def test_the_stream_gives_the_scores_that_training_saw(pair, speech, backend):
    found = heard(earmark.Spotter(pair, candidates=True, backend=backend), speech)
    model, hiss = pair[0].model, np.zeros(LEAD_HOPS * 160 // 1280 * 1280, np.float32)
    sentences = hear(model, np.concatenate([hiss, speech / np.float32(32768)])).sentences()
    for keyword in pair:
        margins = sentence_margins(keyword.templates[0], model.components, sentences).reshape(len(sentences), -1)
        scores = rate_scores(NUMPY, margins, keyword.templates[0].calibration)
        own = [one for one in found if one.keyword == keyword.name]
        np.testing.assert_allclose([one.score for one in own], np.median(scores, 1), atol=0.05)
        assert [one.accepted for one in own] == [2 * one.votes > keyword.members for one in own]
