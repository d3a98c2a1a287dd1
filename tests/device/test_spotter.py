import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import EarmarkError, Spotter, enroll
from earmark.device.formats.int8 import Int8
from earmark.export.backends.choice import installed
from tests.support import AUDIO, assert_at, at_rate, heard, pcm, spoken

LANTERNS = spoken("Hey lantern.")


@pytest.fixture(scope="module")
def spotter(lantern, backend):
    return Spotter([lantern], backend=backend, candidates=True)


def accepted(detections):
    return [found for found in detections if found.accepted]


def test_finds_each_utterance_once_at_its_time(lantern, speech, backend):
    found = heard(Spotter([lantern], backend=backend), speech)
    assert_at(found, LANTERNS)
    assert all(one.keyword == "hey lantern" and one.accepted and one.votes >= 4 for one in found)


@given(st.lists(st.sampled_from([0, 1, 3, 255, 256, 1280, 2561, 170_000]), max_size=30), st.sampled_from("ifdb"))
def test_chunking_and_sample_type_change_nothing(spotter, speech, lengths, kind):
    whole = heard(spotter, speech)
    stream = {"i": speech, "f": speech / np.float32(32768), "d": speech / 32768, "b": speech.tobytes()}[kind]
    edges = [0, *np.cumsum(lengths), None]
    found = [one for i in range(len(edges) - 1) for one in spotter.process(stream[edges[i] : edges[i + 1]])]
    assert found + spotter.flush() == whole != []


def test_back_ends_agree(lantern, garden, speech):
    first, *others = (heard(Spotter([lantern, garden], backend=name, candidates=True), speech) for name in installed())
    for found in others:
        assert [replace(one, score=0) for one in found] == [replace(one, score=0) for one in first]
        np.testing.assert_allclose([one.score for one in found], [one.score for one in first], atol=0.02)
    assert len(accepted(first)) >= 3


def test_default_back_end_is_litert_or_else_numpy(lantern):
    assert Spotter(lantern).backend == ("tflite" if "tflite" in installed() else "numpy")


def test_event_comes_within_half_a_second(lantern, garden, speech):
    spotter = Spotter([lantern, garden])
    times = [(at + 160) / 16000 for at in range(0, len(speech), 160) for _ in spotter.process(speech[at : at + 160])]
    ends = sorted(end for _, end in LANTERNS + spoken("Open the garden."))
    assert len(times) >= 2
    assert all(0 < time - end <= 0.5 for time, end in zip(times[:2], ends[:2], strict=True))


@pytest.mark.parametrize("rate", [16000, 44100])
def test_long_blocks_answer_as_soon_as_short_ones(lantern, speech, backend, rate):
    def events(spotter, stream):
        chunks = np.split(stream, range(rate // 50, len(stream), rate // 50))
        return [(number, one.start, one.end) for number, chunk in enumerate(chunks) for one in spotter.process(chunk)]

    options = {"sample_rate": rate, "backend": backend}
    long, short = Spotter(lantern, **options), Spotter(lantern, profile="pi-4", **options)
    assert (long.block_s, short.block_s) == (0.24, 0.08)
    for lead in (0, 1280, 2560):
        stream = at_rate(np.pad(speech[:32000], (lead, 0)), rate)
        assert events(long, stream) == events(short, stream) != []
        long.reset()
        short.reset()


def test_after_reset_it_equals_a_new_spotter(spotter, speech):
    fresh = heard(spotter, speech)
    spotter.process(speech[: int(LANTERNS[0][1] * 16000)].tobytes() + b"\1")
    for _ in range(1000):
        spotter.reset()
    assert heard(spotter, speech.tobytes()) == fresh != []


def test_long_silence_changes_no_score(spotter, speech):
    fresh = heard(spotter, speech)
    assert spotter.process(np.zeros(16000 * 120, np.int16)) == []
    later = heard(spotter, speech)
    assert [one.score for one in later] == [one.score for one in fresh]
    assert later[0].end == pytest.approx(fresh[0].end + 120)


def test_keyword_that_fills_the_whole_stream(lantern, speech):
    start, end = LANTERNS[0]
    word = speech[int(start * 16000) : int(end * 16000)]
    (found,) = heard(Spotter([lantern]), word)
    assert 0 <= found.start < 0.1 < end - start - 0.1 < found.end <= round(len(word) / 16000, 3)


def test_keyword_said_twice_running_fires_twice(lantern, speech):
    start, end = LANTERNS[0]
    word = speech[int(start * 16000) : int((end + 0.1) * 16000)]
    assert len(heard(Spotter([lantern]), np.tile(word, 2))) == 2


def test_half_of_the_phrase_does_not_fire(lantern, speech):
    start, end = (int(time * 16000) for time in LANTERNS[0])
    assert len(heard(Spotter([lantern]), np.pad(speech[start:end], 8000))) == 1
    for half in np.array_split(speech[start:end], 2):
        assert heard(Spotter([lantern]), np.pad(half, 8000)) == []


@pytest.mark.parametrize("gain_db", [-30, -15, 6])
def test_gain_does_not_matter(lantern, speech, gain_db):
    assert_at(heard(Spotter([lantern]), pcm(speech / 32768 * 10 ** (gain_db / 20))), LANTERNS)


@pytest.mark.parametrize(
    "make",
    [
        np.zeros_like,
        lambda t: np.random.default_rng(0).normal(0, 1e-3, len(t)),
        lambda t: np.random.default_rng(0).uniform(-1, 1, len(t)),
        lambda t: np.full_like(t, 0.5),
        lambda t: 0.3 * np.sin(2 * np.pi * 50 * t),
        lambda t: np.sign(np.sin(2 * np.pi * 220 * t)),
    ],
    ids=["zeros", "hiss", "loud noise", "DC", "hum", "clipping"],
)
def test_no_detection_and_no_nan_without_speech(spotter, make):
    found = heard(spotter, make(np.arange(160_000) / 16000))
    assert accepted(found) == []
    assert np.isfinite([one.score for one in found]).all()


@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (11025, 1), (22050, 2), (44100, 1), (48000, 2), (96000, 6)])
def test_other_rates_and_channels(lantern, speech, backend, rate, channels):
    spotter = Spotter([lantern], sample_rate=rate, channels=channels, backend=backend)
    frames = np.repeat(pcm(at_rate(speech, rate))[:, None], channels, 1)
    found = heard(spotter, frames)
    assert_at(found, LANTERNS)
    assert spotter.process(frames.tobytes()[:77777]) + heard(spotter, frames.tobytes()[77777:]) == found


def test_only_the_best_of_similar_keywords_fires(garden, garage, speech, backend):
    options = {"false_alarms_per_hour": 15, "backend": backend}
    alone = accepted(heard(Spotter([garden, garage], candidates=True, **options), speech))
    assert {one.keyword for one in alone if one.end > spoken("Open the garage.")[0][0]} == {garden.name, garage.name}
    found = heard(Spotter([garden, garage], **options), speech)
    assert [one.keyword for one in found] == ["open the garden", "open the garage"]


def test_identical_keywords_fire_once(lantern, speech):
    assert_at(heard(Spotter([lantern, replace(lantern, name="twin")]), speech), LANTERNS)


def test_candidates_score_each_keyword_as_if_alone(lantern, garden, garage, speech):
    together = heard(Spotter([lantern, garden, garage], candidates=True, backend="numpy"), speech)
    for keyword in (lantern, garden, garage):
        alone = heard(Spotter([keyword], candidates=True, backend="numpy"), speech)
        # Other keywords move the short steps, and with them the order of the sums.
        assert [one for one in together if one.keyword == keyword.name] == [
            replace(one, score=pytest.approx(one.score, abs=1e-5)) for one in alone
        ]
        assert accepted(alone) == heard(Spotter([keyword], backend="numpy"), speech)
        assert alone


def test_the_dial_is_a_threshold_on_the_score_and_the_majority_decides(garden, speech):
    scores = [one.score for one in heard(Spotter([garden], candidates=True), speech)]
    for score in scores:
        for threshold in (score - 0.01, score + 0.01):
            found = heard(Spotter([garden], candidates=True, false_alarms_per_hour=10**-threshold), speech)
            assert [one.score for one in found] == scores
            assert [one.votes >= 4 for one in found] == [score >= threshold for score in scores]
    assert len(scores) >= 2


def test_keywords_on_different_bases_share_a_spotter(base, lantern, garage, speech, backend):
    weight, bias = base.model.mixture
    mixture = base.model.mixture._replace(weight=Int8(weight.values[:, :100], weight.scale[:100]), bias=bias[:100])
    other = enroll("garden", AUDIO / "garden", base=replace(base, model=replace(base.model, mixture=mixture)))
    found = heard(Spotter([lantern, other, garage], backend=backend), speech)
    assert [one.keyword for one in found] == ["hey lantern", "garden", "open the garage", "hey lantern"]


def test_keywords_of_earlier_releases_listen_beside_new_ones(garden, garage, speech, backend):
    found = heard(Spotter([garden, AUDIO.parent / "stored/format-1.kws", garage], backend=backend), speech)
    assert [one.keyword for one in found] == ["hey lantern", "open the garden", "open the garage", "hey lantern"]


def test_memory_is_flat(spotter, speech):
    tracemalloc.start()
    sizes = []
    for _ in range(8):
        spotter.process(speech)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    spotter.reset()
    assert sizes[-1] - sizes[1] < 20_000


@pytest.mark.parametrize(
    ("chunk", "cause"),
    [
        (np.zeros(10, np.int32), "int32"),
        (np.array([0, np.nan]), "NaN"),
        (np.full(10, 9000.0), "far outside"),
        (np.zeros((10, 2), np.int16), "channels"),
    ],
)
def test_a_bad_chunk_is_refused_and_costs_nothing(spotter, speech, chunk, cause):
    whole, found = heard(spotter, speech), spotter.process(speech[:12345])
    with pytest.raises(EarmarkError, match=cause):
        spotter.process(chunk)
    assert found + heard(spotter, speech[12345:]) == whole != []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"false_alarms_per_hour": 0}, "above 0"),
        ({"false_alarms_per_hour": float("nan")}, "above 0"),
        ({"sample_rate": 100}, "8000 to 192000"),
        ({"sample_rate": 44101}, "multiple of 25"),
        ({"channels": 0}, "1 to 32"),
        ({"backend": "abacus"}, "tflite, numpy, onnxruntime"),
        ({"keywords": []}, "no keywords"),
    ],
)
def test_arguments_are_checked_at_construction(lantern, options, cause):
    with pytest.raises(EarmarkError, match=cause):
        Spotter(**{"keywords": [lantern]} | options)


def test_white_listing_widens_one_keywords_first_stage_and_keeps_its_scores(lantern, garden, speech, backend):
    def scores(spotter, name):
        return {one.end: one.score for one in heard(spotter, speech) if one.keyword == name}

    plain = Spotter([lantern, garden], candidates=True, backend=backend)
    wide = Spotter([lantern, garden], candidates=True, backend=backend, white_list="hey lantern")
    assert len(scores(wide, "hey lantern")) > 2 * len(scores(plain, "hey lantern"))
    assert scores(plain, "hey lantern").items() <= scores(wide, "hey lantern").items()
    assert scores(wide, "open the garden") == scores(plain, "open the garden")
    wide.white_list("hey lantern", False)
    assert heard(wide, speech) == heard(plain, speech)


def _counting_steps(spotter, monkeypatch):
    stages, run = [], spotter._machine.run
    monkeypatch.setattr(spotter._machine, "run", lambda stage: (stages.append(stage), run(stage)))
    return stages


@pytest.mark.parametrize(("rate", "channels", "profile"), [(16000, 1, None), (44100, 2, None), (16000, 1, "pi-5")])
@pytest.mark.parametrize(("gain", "hiss", "hum"), [(1, 1e-3, 0), (0.01, 3e-5, 0), (0.3, 3e-3, 0.3)])
def test_steady_background_is_skipped_and_no_word_is_lost(
    lantern, speech, monkeypatch, rate, channels, profile, gain, hiss, hum
):
    start, end = LANTERNS[0]
    word = at_rate(speech[int((start - 0.1) * 16000) : int((end + 0.1) * 16000)], rate) * gain
    stream = np.concatenate([np.zeros(rate * 20), word, np.zeros(int(rate * 20.07)), word, np.zeros(rate)])
    stream += np.random.default_rng(0).normal(0, hiss, len(stream))
    stream += hum * np.sin(2 * np.pi * 50 * np.arange(len(stream)) / rate)
    frames = np.repeat(pcm(stream)[:, None], channels, 1)
    options = {"sample_rate": rate, "channels": channels, "profile": profile, "backend": "numpy"}
    gated, plain = Spotter(lantern, **options), Spotter(lantern, skip_quiet=False, **options)
    steps, all_steps = (_counting_steps(one, monkeypatch) for one in (gated, plain))
    ours, theirs = heard(gated, frames), heard(plain, frames)
    assert len(steps) < len(all_steps) / 3
    assert len(theirs) == 2
    assert_at(ours, [(one.start, one.end) for one in theirs], within=0.03)
    np.testing.assert_allclose([one.score for one in ours], [one.score for one in theirs], atol=0.3)
