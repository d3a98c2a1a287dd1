from itertools import combinations, pairwise

import numpy as np
import pytest

pytest.importorskip("hmmlearn")
from hmmlearn.hmm import GMMHMM

from earmark import EarmarkError
from earmark.audio.decoding import decode
from earmark.audio.sources import audio_files
from earmark.device.stages.mfcc import mfccs
from earmark.evaluate import hmm, hmm_baselines
from earmark.evaluate.hmm import Garbage, Topology, Word
from earmark.evaluate.hmm_baselines import TOPOLOGIES, HmmClassifier, HmmSpotter, Sentence
from tests.support import AUDIO, SPEECH, TAKES, spoken

SOUNDS = np.random.default_rng(0).normal(0, 3, (10, 4))
KEYWORD = [0, 1, 2, 3, 4, 5]


def said(random, sounds):
    """Each sound for four to eight frames, in noise."""
    frames = SOUNDS[sounds].repeat(random.integers(4, 9, len(sounds)), 0)
    return frames + random.normal(size=frames.shape)


def chatter(random, count=10):
    return said(random, random.integers(len(SOUNDS), size=count))


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture(scope="module")
def garbage():
    random = np.random.default_rng(2)
    return Garbage([chatter(random) for _ in range(30)], Topology(10, 2))


def as_stock(model, **options):
    components, states, _ = model.means.shape
    stock = GMMHMM(states, components, init_params="", transmat_prior=2, **options)
    stock.startprob_, stock.transmat_, stock.weights_ = model.startprob_, model.transmat_, model.weights[..., 0].T
    stock.means_, stock.covars_ = model.means.transpose(1, 0, 2), model.variances.transpose(1, 0, 2)
    return stock


def test_likelihoods_are_those_of_hmmlearns_own_mixtures(garbage, random):
    frames, stock = chatter(random), as_stock(garbage)
    assert garbage.score(frames) == pytest.approx(stock.score(frames))
    assert garbage.explain(frames).sum() == pytest.approx(stock.decode(frames)[0])


def test_a_step_of_training_is_that_of_hmmlearns_own_mixtures(random, monkeypatch):
    sentences = [chatter(random) for _ in range(10)]
    monkeypatch.setattr(hmm, "ITERATIONS", 0)
    stock = as_stock(Garbage(sentences, Topology(3, 2)), n_iter=1, params="tmw", random_state=0)
    stock.fit(np.concatenate(sentences), list(map(len, sentences)))
    monkeypatch.setattr(hmm, "ITERATIONS", 1)
    ours = as_stock(Garbage(sentences, Topology(3, 2)))
    for name in ("transmat_", "weights_", "means_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(stock, name), atol=1e-5)


def test_a_word_recovers_the_sounds_that_made_it(random):
    word = Word([said(random, KEYWORD) for _ in range(60)], Topology(len(KEYWORD), 1))
    np.testing.assert_allclose(word.means[0], SOUNDS[KEYWORD], atol=0.25)
    np.testing.assert_allclose(np.diag(word.transmat_, 1), 1 / 6, atol=0.02)
    assert 0.9 < np.median(word.variances) < 1.6


def test_the_ratio_is_that_of_the_best_of_all_placements(garbage, random):
    takes = [said(random, [0, 1]) for _ in range(5)]
    word, frames = Word(takes, Topology(2, 2)), said(random, [7, 0, 1, 8])
    gains, explained = word.emissions(frames), garbage.explain(frames)
    leave = word.transmat_[0, 1], 2 * len(takes) / (sum(map(len, takes)) + 1)

    def placed(edges):
        total = edges[0] * np.log(1 - hmm.ENTRY) + np.log(hmm.ENTRY) + (edges[2] < len(frames)) * np.log(leave[1])
        for state, (start, stop) in enumerate(pairwise(edges)):
            total += (gains[:, state] - explained)[start:stop].sum() + (stop - start - 1) * np.log(1 - leave[state])
        return total + np.log(leave[0])

    assert word.ratio(frames, explained) == pytest.approx(max(map(placed, combinations(range(len(frames) + 1), 3))))


def test_the_spotter_wants_the_whole_word_in_order_wherever_it_is(garbage, random):
    def sentence(*parts):
        return Sentence.heard(np.concatenate(parts), garbage)

    takes = [said(random, KEYWORD) for _ in range(5)]
    positives = [sentence(chatter(random), take, chatter(random)) for take in takes]
    spotter = HmmSpotter({"word": takes}, {"word": positives}, [sentence(chatter(random)) for _ in range(20)])
    word, other = said(random, KEYWORD), chatter(random)
    true = [sentence(word, other), sentence(other, word), sentence(other, word, other), sentence(word)]
    false = [sentence(other, said(random, sounds)) for sounds in (KEYWORD[:2], KEYWORD[::-1], [9, 8])]
    assert spotter.scores(true).min() > spotter.scores(false).max()


def test_validation_takes_enough_states_to_tell_words_apart(random, monkeypatch):
    monkeypatch.setattr(hmm_baselines, "TOPOLOGIES", [Topology(1, 1), Topology(9, 1), Topology(1, 2)])
    words = {"one": [0, 1, 2, 3, 4, 5, 6, 7, 8], "two": [1, 0, 2, 4, 3, 5, 7, 6, 8]}
    classifier = HmmClassifier({name: [said(random, own) for _ in range(20)] for name, own in words.items()})
    assert classifier.topology == Topology(9, 1)
    assert classifier.classify([said(random, words[name]) for name in [*words] * 10]) == [*words] * 10


@pytest.mark.parametrize("topology", [TOPOLOGIES[0], TOPOLOGIES[-1]])
@pytest.mark.parametrize("frames", [1, 2, 30])
def test_short_and_constant_takes_give_finite_likelihoods(topology, frames):
    word = Word([np.zeros((frames, 4))] * 2, topology)
    assert np.isfinite([word.likelihood(np.ones((length, 4))) for length in (1, 50)]).all()


def test_one_take_is_refused_by_name(random):
    with pytest.raises(EarmarkError, match=r"lamp: .* two or more"):
        HmmClassifier({"lamp": [chatter(random)]})


def test_spoken_phrases_are_told_apart():
    folders = {"Hey lantern.": TAKES, "Open the garden.": AUDIO / "garden"}
    takes = {name: [mfccs(decode(file), True) for file in audio_files(folder)] for name, folder in folders.items()}
    classifier, speech = HmmClassifier(takes), decode(SPEECH)
    for name in folders:
        clips = [mfccs(speech[int(start * 16000) : int(stop * 16000)], True) for start, stop in spoken(name)]
        assert set(classifier.classify(clips)) == {name}
