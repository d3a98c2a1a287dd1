"""Histogram keywords through the commands and the Spotter that the default uses."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import earmark
from earmark.audio.decoding import decode
from earmark.cli import main
from earmark.device.methods.histogram import pauses
from earmark.device.stages.ops import NUMPY
from earmark.export.backends.choice import RUNS, installed
from earmark.trainer.histogram import base_training
from tests.support import (
    AUDIO,
    ROOT,
    SPEECH,
    TAKES,
    assert_at,
    assert_refused,
    at_rate,
    espeak,
    events,
    heard,
    in_a_room,
    needs_espeak,
    prose,
    run,
    spoken,
    write_audio,
)

LANTERNS = spoken("Hey lantern.")


def _of(name, detections):
    return [one for one in detections if one.keyword == name]


def test_it_finds_its_keyword_and_nothing_else(pair_files, speech, backend):
    assert_at(heard(earmark.Spotter(pair_files[0], backend=backend), speech), LANTERNS)


def test_chunks_blocks_rate_and_gain_change_nothing(pair, speech):
    def times(detections):
        return [(one.keyword, one.start, one.end) for one in detections]

    spotter = earmark.Spotter(pair, candidates=True, backend="numpy")
    whole = heard(spotter, speech)
    assert [one for chunk in np.array_split(speech, 97) for one in spotter.process(chunk)] + spotter.flush() == whole
    for profile in ("pi-5", "pi-zero-2"):
        blocked = heard(earmark.Spotter(pair, candidates=True, backend="numpy", profile=profile), speech)
        assert times(blocked) == times(whole)
        np.testing.assert_allclose([one.score for one in blocked], [one.score for one in whole], atol=1e-3)
    assert_at(heard(earmark.Spotter(pair[0], sample_rate=48000), at_rate(speech, 48000)), LANTERNS)
    assert_at(heard(earmark.Spotter(pair[0]), speech / np.float32(32768 * 10)), LANTERNS)


def test_it_decides_at_the_pause(pair, speech):
    spotter = earmark.Spotter(pair[0], backend="numpy")
    assert spotter.process(speech[: int(16000 * (LANTERNS[0][1] + 0.2))]) == []
    assert_at(spotter.process(np.zeros(8000, np.int16)), LANTERNS[:1])


@pytest.mark.parametrize(
    ("speech_ticks", "lengths"),
    [
        ([0] * 9 + [1] * 6 + [0] * 20, [11]),
        (([1] * 18 + [0] * 2) * 6, [60, 60]),
        ([1] * 250, [100, 100]),
        ([0] * 500, []),
    ],
)
def test_pieces_end_at_pauses_and_are_bounded(speech_ticks, lengths):
    age, quiet, found = np.float32(0), np.float32(0), []
    for flag in speech_ticks:
        age, quiet, length = pauses.advance(NUMPY, age, quiet, np.float32(flag))
        found += [int(length)] * bool(length)
    assert found == lengths


def test_steady_and_clipped_input_gives_no_detection(pair):
    random, time = np.random.default_rng(0), np.arange(160_000) / 16000
    noises = [0 * time, random.normal(0, 1e-3, len(time)), 0.5 + 0 * time, np.sign(np.sin(314 * time))]
    found = heard(earmark.Spotter(pair, candidates=True, backend="numpy"), np.concatenate(noises))
    assert all(np.isfinite(one.score) and not one.accepted for one in found)


def test_both_methods_share_a_spotter(pair, garden, speech, backend):
    found = heard(earmark.Spotter([pair[0], garden], backend=backend), speech)
    assert_at(_of("hey lantern", found), LANTERNS)
    assert_at(_of("open the garden", found)[:1], spoken("Open the garden."))


@needs_espeak
def test_its_dial_is_fitted_to_a_room(pair, tmp_path):
    fitted = earmark.calibrate(pair[0], espeak(prose(0, 450)))
    fitted.save(tmp_path / "fitted.kws")
    stored = earmark.Keyword.load(tmp_path / "fitted.kws")
    assert stored.room.shift == fitted.room.shift != 0
    np.testing.assert_allclose(
        stored.in_room(None).templates[0].calibration, pair[0].templates[0].calibration, atol=1e-5
    )


def test_a_classifier_out_of_range_is_called_damaged(pair, tmp_path):
    classifier = pair[0].templates[0]
    for wrong in (
        classifier._replace(support_bins=classifier.support_bins + np.int16(500)),
        classifier._replace(layout=classifier.layout._replace(window_hops=10**9)),
        classifier._replace(layout=classifier.layout._replace(kernel="cubic")),
    ):
        replace(pair[0], templates=(wrong,)).save(tmp_path / "wrong.kws")
        with pytest.raises(earmark.EarmarkError, match=r"wrong\.kws.*damaged"):
            earmark.Keyword.load(tmp_path / "wrong.kws")


@pytest.mark.parametrize("form", ["tables", *(form for form, backend in RUNS.items() if backend in installed())])
def test_exports_hear_what_python_hears(pair, lantern, speech, form, tmp_path):
    earmark.export_bundle(pair, tmp_path / "out", profile="android", format=form)
    ours, theirs = (heard(earmark.Spotter(source, candidates=True), speech) for source in (tmp_path / "out", pair))
    assert [(one.keyword, one.end, one.accepted) for one in ours] == [(o.keyword, o.end, o.accepted) for o in theirs]
    assert json.loads((tmp_path / "out/manifest.json").read_text())["storage_bytes"] < 800_000
    if form != "tables":
        with pytest.raises(earmark.EarmarkError, match="built in"):
            earmark.Spotter([tmp_path / "out", lantern])


def test_support_vectors_are_sparse_and_shared(pair):
    classifier = pair[0].templates[0]
    assert classifier.support.values.dtype == np.int8
    assert len(classifier.support_bins) < 100
    assert np.count_nonzero(classifier.duals.values) > 2 * len(classifier.duals.values)
    assert classifier.word_members % 2 == classifier.members % 2 == 1


def test_the_commands(tmp_path, capsys):
    keyword, sentences = tmp_path / "lantern.kws", tmp_path / "sentences"
    sentences.mkdir()
    for number, take in enumerate(sorted(TAKES.iterdir())):
        write_audio(sentences / f"{number}.wav", np.concatenate([decode(take), decode(AUDIO / "garage/1.ogg")]))
    options = ["--method", "histogram", "--kernel", "linear", "--parts", "2", "--positive-sentences", sentences]
    assert main([*map(str, ["enroll", "hey lantern", TAKES, "--output", keyword, *options])]) == 0
    assert main(["info", str(keyword)]) == 0
    assert capsys.readouterr().out.count("linear word SVMs") == 2
    assert earmark.Keyword.load(keyword).templates[0].layout.parts == 2
    plain = ["--keyword", keyword, "--json", "--candidates", "--backend", "numpy"]
    detected = events(run("detect", SPEECH, *plain, "--plot", tmp_path / "plot.png"))
    best = sorted(sorted(detected, key=lambda one: -one["score"])[:2], key=lambda one: one["end"])
    np.testing.assert_allclose([one["end"] for one in best], [end for _, end in LANTERNS], atol=0.2)
    pcm = (decode(SPEECH) * 32768).round().astype("<i2").tobytes()
    # Listening needs only NumPy.
    listened = events(run("listen", "--stdin", *plain, stdin=pcm, without=["sklearn", "scipy", "av"]))
    assert [one["end"] for one in listened] == [one["end"] for one in detected]


def test_what_is_not_for_the_method_is_refused(pair, pair_files, base, lantern, tmp_path):
    histogram_base = ROOT / "trainer/data/histogram.base"
    for call, phrase in (
        (lambda: earmark.enroll("x", TAKES, parts=2), "--method histogram"),
        (lambda: earmark.enroll("x", TAKES, base=histogram_base), "histogram.base: is a base .* --method histogram"),
        (lambda: earmark.enroll("x", TAKES, method="histogram", base=base), "train-base --method histogram"),
        (lambda: earmark.enroll("x", TAKES, method="histogram", parts=99), "1 to 16"),
        (lambda: earmark.enroll("x", TAKES, method="hmm"), "aligned, histogram"),
        (lambda: earmark.to_blobs(pair[0]), "not for histogram keywords"),
        (lambda: earmark.classify([pair[0], lantern], TAKES), "different methods"),
        (lambda: earmark.export_bundle(pair, tmp_path / "b", profile="ios", format="tables", members=3), "--members"),
    ):
        with pytest.raises(earmark.EarmarkError, match=phrase):
            call()
    done = run("enroll", "x", TAKES, "--method=histogram", "--output", tmp_path / "x.kws", without=["sklearn"])
    assert_refused(done, "`all` extra")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("method", ["aligned", "histogram"])
def test_classify_names_the_word_or_none(method, speech):
    keywords = earmark.enroll_set({"lantern": TAKES, "garden": AUDIO / "garden"}, method=method)
    spans = [LANTERNS[0], *spoken("Open the garden."), (8.4, 9.3)]
    clips = [in_a_room(speech[int(16000 * a) - 800 : int(16000 * b) + 800] / 32768, pause_s=0.4) for a, b in spans]
    choices = earmark.classify(keywords, [*clips, np.zeros(8000, np.int16)])
    assert [choice.keyword for choice in choices] == ["lantern", "garden", None, None]
    assert choices[0].closest == next(iter(choices[0].scores)) == "lantern"


def test_the_classify_command_goes_on_past_a_bad_file(pair_files, tmp_path):
    (tmp_path / "a.wav").write_text("no audio")
    shutil.copy(TAKES / "1.ogg", tmp_path / "b.ogg")
    done = run("classify", tmp_path, "--keyword", pair_files[0], "--keyword", pair_files[1], "--json")
    assert_refused(done, "a.wav")
    assert json.loads(done.stdout)["keyword"] == "hey lantern"


def test_one_take_is_enough(takes):
    keyword = earmark.enroll("once", takes[0], method="histogram")
    assert earmark.classify(keyword, takes[1])[0].keyword == "once"


@needs_espeak
def test_a_base_is_trained_on_the_users_own_speech(tmp_path, monkeypatch):
    monkeypatch.setattr(base_training, "COMPONENTS", 64)
    monkeypatch.setattr(base_training, "MIXTURE_FRAMES", 4000)
    lines = "\n\n".join(prose(start, 8) for start in range(0, 1200, 8))
    write_audio(tmp_path / "talk.wav", espeak(lines))
    assert main(["train-base", str(tmp_path / "talk.wav"), "--method=histogram", f"--output={tmp_path}/own.base"]) == 0
    takes = [in_a_room(espeak("marmalade factory", pitch=pitch)) for pitch in (40, 45, 50, 55, 60)]
    keyword = earmark.enroll("marmalade", takes, method="histogram", base=tmp_path / "own.base")
    said = in_a_room(espeak(prose(3000, 6)), espeak("marmalade factory", speed=150), espeak(prose(3100, 3)))
    scores = [one.score for one in heard(earmark.Spotter(keyword, candidates=True), said)]
    assert keyword.model.components == 64
    assert (len(scores), np.argmax(scores)) == (3, 1)
