"""Saved hits against labels, on cases worked out on paper."""

import json
import tracemalloc

import numpy as np
import pytest
from pytest import approx

from earmark import EarmarkError
from earmark.audio.mixing import loudest
from earmark.device.formats.files import wav_bytes
from earmark.evaluate.evaluation import evaluate_hits
from earmark.evaluate.noise import Noise
from earmark.evaluate.playback import Playback
from tests.support import pcm


def write_wav(path, samples):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(wav_bytes(pcm(samples).tobytes(), 16000))
    return path


def silence(path, seconds):
    return write_wav(path, np.zeros(seconds * 16000))


def write_hits(path, *rows, encoding="utf-8"):
    keys = ("file", "start", "end", "score", "accepted", "keyword")
    path.write_text("".join(json.dumps(dict(zip(keys, row, strict=False))) + "\n" for row in rows), encoding)
    return path


def values(measures):
    return {name: figure.value for name, figure in measures.figures.items()}


@pytest.fixture
def talk(tmp_path):
    """Six minutes, so 72 trials, with "lamp" in four of them and "door" in one."""
    spans = [(11, "lamp"), (21, "Lamp"), (31, "lamp"), (41, "lamp"), (51, "door")]
    (tmp_path / "talk.txt").write_text("".join(f"{at}\t{at + 1}\t{word}\n" for at, word in spans))
    return silence(tmp_path / "talk.wav", 360)


@pytest.fixture
def lamp_hits(tmp_path):
    """In order: true, false, true, false, true. The last two are turned down."""
    hits = [(11, 5, True), (51, 4, True), (21, 3, True), (101, 2, False), (31, 1, False)]
    rows = [("talk.wav", at, at + 1, score, accepted) for at, score, accepted in hits]
    return write_hits(tmp_path / "lamp.jsonl", *rows, encoding="utf-16")


def test_every_figure_of_one_keyword(talk, lamp_hits):
    (result,) = evaluate_hits([lamp_hits], talk, resamples=0).results
    assert values(result.keywords["lamp"]) == approx(
        {
            "misses": 2 / 4,
            "false_alarms_per_hour": 10,
            "misses_at_0": 3 / 4,
            "misses_at_10": 2 / 4,
            "atwv": 2 / 4 - 999.9 / 356,
            "mtwv": 1 / 4,
            # The occurrence never found ties with the 66 trials that have no hit.
            "auc": (68 + 67 + 66 + 66 / 2) / (4 * 68),
            "eer": 1 - (3 / 4 + 1 / 4 * (1 / 4 - 2 / 68) / (1 / 4 + 66 / 68)),
            "fom": 1 / 4,
            "p_at_n": 2 / 4,
            "p_at_10": 3 / 10,
            "map": (1 + 2 / 3 + 3 / 5) / 4,
        }
    )
    assert [(one.start, one.score) for one in result.worst_misses] == [(41, -np.inf), (31, 1)]
    assert [(one.start, one.accepted) for one in result.worst_false_hits] == [(51, True), (101, False)]


def test_overall_pools_the_counts_and_averages_the_rankings(talk, lamp_hits, tmp_path):
    door = write_hits(tmp_path / "found.jsonl", ("talk.wav", 51, 52, 0))
    (result,) = evaluate_hits([lamp_hits, ("door", door)], talk, resamples=30).results
    overall = values(result.overall)
    assert (overall["misses"], overall["false_alarms_per_hour"]) == approx((2 / 5, 5))
    assert (overall["p_at_n"], overall["misses_at_0"]) == approx(((2 / 4 + 1) / 2, 4 / 5))
    assert all(low <= value <= high and low < high for value, low, high in result.overall.figures.values())
    assert result.keywords["door"].figures["map"] == (1, None, None)


def test_a_search_that_found_nothing_gives_valid_json(talk, tmp_path):
    files = [(word, write_hits(tmp_path / "none.jsonl")) for word in ("lamp", "window")]
    text = evaluate_hits(files, talk, resamples=5).to_json()
    lamp, window = json.loads(text, parse_constant=pytest.fail)["results"][0]["keywords"].values()
    assert (lamp["missed"], lamp["map"]["value"], lamp["auc"]["value"]) == (4, 0, 0.5)
    assert (window["misses"], window["roc"], window["false_alarms_per_hour"]["value"]) == (None, None, 0)


@pytest.mark.parametrize(
    ("label", "spans", "missed", "false_alarms"),
    [
        ("5\t6", [(5.9, 6.9)], 0, 0),
        ("5\t6", [(6.1, 7.1)], 1, 1),
        ("5\t5", [(5.2, 7.0)], 0, 0),
        ("2\t8", [(7, 8)], 0, 0),
        ("5\t6", [(5, 6), (5.3, 6.3)], 0, 0),
        ("5\t6", [(5, 5.5), (5.5, 6)], 0, 1),
        ("5\t5.5\tlamp\n5.5\t6", [(5.4, 5.9), (4.8, 5.3)], 0, 0),
    ],
)
def test_an_occurrence_takes_one_hit_within_half_a_second(tmp_path, label, spans, missed, false_alarms):
    (tmp_path / "a.txt").write_text(f"{label}\tlamp\n")
    hits = write_hits(tmp_path / "lamp.jsonl", *((None, *span, 1) for span in spans))
    trials = evaluate_hits([hits], silence(tmp_path / "a.wav", 10), resamples=0).results[0].overall.trials
    assert (np.sum(~trials.detected), trials.false_alarms) == (missed, false_alarms)


def test_a_clip_of_the_keyword_can_hold_no_false_alarm(tmp_path):
    silence(tmp_path / "lamp/a.wav", 9), silence(tmp_path / "door/b.wav", 3)
    rows = [("lamp/a.wav", 0, 1, 2), ("lamp/a.wav", 5, 6, 3), ("door/b.wav", 0, 1, 1), ("door/b.wav", 2, 3, 0)]
    trials = evaluate_hits([write_hits(tmp_path / "lamp.json", *rows)], tmp_path, resamples=0).results[0].overall.trials
    assert (trials.scores.tolist(), trials.other_scores.tolist(), trials.false_alarms) == ([3], [1], 2)
    assert trials.hours == approx(3 / 3600)


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("   1.00 to 2.00 s  lamp", "line 1: is not JSON"),
        ("[1]", "line 1: is not JSON"),
        ('{"start": 1, "end": 2, "score": NaN}', "line 1: is not JSON"),
        ('{"start": 1, "end": 2, "score": 1}', "which file"),
        ('{"start": 1, "end": 2, "score": 1, "file": "other.wav"}', "no hit is in the labelled audio"),
    ],
)
def test_faulty_hits_are_refused(tmp_path, line, phrase):
    silence(tmp_path / "lamp/a.wav", 1), silence(tmp_path / "lamp/b.wav", 1)
    (hits := tmp_path / "lamp.jsonl").write_text(line)
    with pytest.raises(EarmarkError, match=phrase):
        evaluate_hits([hits], tmp_path / "lamp")


def test_hits_that_name_no_word_are_for_the_only_one_that_is_labelled(talk, tmp_path):
    hits = write_hits(tmp_path / "hits.jsonl", ("talk.wav", 11, 12, 1))
    with pytest.raises(EarmarkError, match="WORD="):
        evaluate_hits([hits], talk)
    (tmp_path / "talk.txt").write_text("11\t12\tlamp\n")
    assert evaluate_hits([hits], talk, resamples=0).results[0].keywords["lamp"].trials.detected.tolist() == [True]


def test_labels_in_milliseconds_are_noticed(tmp_path):
    (tmp_path / "a.txt").write_text("1500\t2100\tlamp\n")
    with pytest.raises(EarmarkError, match="give times in seconds"):
        evaluate_hits([write_hits(tmp_path / "lamp.jsonl")], silence(tmp_path / "a.wav", 3))


@pytest.fixture
def noise(tmp_path):
    return Noise(write_wav(tmp_path / "hum.wav", 0.3 * np.sin(np.arange(8000) * np.pi / 8)))


@pytest.mark.parametrize("tens_of_seconds", [[0.05], [0.05, 0, 0, 0, 0, 0.05, 0.05, 0.9, 0, 0]])
def test_noise_is_added_at_the_snr_whatever_the_pauses_and_bangs(tmp_path, noise, tens_of_seconds):
    speech = np.concatenate([gain * np.sin(np.arange(160_000) * np.pi / 4) for gain in tens_of_seconds])
    playback = Playback(write_wav(tmp_path / "a.wav", speech), noise)
    clean, noisy = (np.concatenate(list(playback.pieces(snr_db))) for snr_db in (None, 10))
    for added in np.split(noisy - clean, len(tens_of_seconds)):
        assert 10 * np.log10(loudest(clean[:16000]) / loudest(added)) == approx(10, abs=0.05)
    (excerpt,) = playback.clips([(9.5, 10.5)], 10)
    np.testing.assert_array_equal(excerpt, noisy[152_000:168_000])


def test_a_long_recording_is_never_all_in_memory(talk, noise):
    playback = Playback(talk, noise)
    tracemalloc.start()
    samples = [sum(map(len, playback.pieces(snr_db))) for snr_db in (None, 0)]
    playback.clips([(1, 2), (358, 359)], 0)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert samples == [360 * 16000] * 2
    assert peak_bytes < 4 * samples[0] / 3
