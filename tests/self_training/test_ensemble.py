import json

import numpy as np
import pytest

import earmark
from earmark.audio.decoding import decode
from earmark.cli import main
from earmark.device.formats.files import check_output
from earmark.device.stages.mfcc import mfccs
from earmark.search.segment_features import frame_features, window_statistics
from earmark.self_training.clips import blocks
from earmark.self_training.ensemble.classifier import MAGIC, SegmentClassifier
from earmark.self_training.ensemble.members import Member, beam_search, vote_shares
from earmark.self_training.ensemble.segments import segments
from earmark.self_training.improve import improve
from tests.support import AUDIO, SPEECH, TAKES, espeak, in_a_room, needs_espeak, prose, write_audio


def test_the_features_of_a_tone_and_of_noise_are_what_theory_says():
    tone = (0.5 * np.sin(2 * np.pi * 880 * np.arange(16000) / 16000)).astype(np.float32)
    noise = np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32)
    pure, white = (window_statistics(frame_features(sound)[3:], 0.25) for sound in (tone, noise))
    assert pure.shape == (68,)
    np.testing.assert_allclose(pure[:8], [0.11, 0.125, np.log2(10), 0.11, 0, 0, 0, 0.11], atol=0.01)
    np.testing.assert_allclose(white[[0, 1, 3, 4, 7]], [0.5, 0.01, 0.5, 12**-0.5, 0.9], rtol=0.03)
    assert white[5] > 3.1
    assert pure[21:33].argmax() == 0
    assert pure[34:42].max() < 0.01 < white[34]
    np.testing.assert_array_equal(frame_features(tone)[:, 8:21], mfccs(tone))
    assert np.isfinite(frame_features(np.zeros(800, np.float32))).all()


def test_segments_are_the_speech(takes):
    words = [np.trim_zeros(np.where(np.abs(take) > 0.01, take, 0)) for take in takes]
    ends = np.cumsum([1.2 + len(word) / 16000 for word in words])
    found = [segment.clip[1:3] for segment in segments(blocks("takes", [in_a_room(*words)]))]
    expected = [(end - len(word) / 16000, end) for word, end in zip(words, ends, strict=True)]
    np.testing.assert_allclose(found, expected, atol=0.15)


def test_one_good_member_outweighs_two_poor_ones_only_by_f1():
    votes, scores = np.array([[True], [False], [False]]), [0.9, 0.3, 0.3]
    assert vote_shares(votes, scores, weighted=False) < 0.5 < vote_shares(votes, scores, weighted=True)


def test_the_beam_finds_members_whose_mistakes_differ():
    labels = np.arange(12) < 6

    def wrong_on(*places):
        return labels ^ np.isin(np.arange(12), places)

    votes = {Member(kind, 0): wrong_on(0, 1, 2, 11) for kind in "abcde"}
    votes |= {Member(kind, 1): wrong_on(n, 6 + n) for n, kind in enumerate("abc")}
    team, score = beam_search(votes, labels, weighted=False)
    assert score == 1
    assert {Member(kind, 1) for kind in "abc"} <= set(team)
    assert len({member.kind for member in team}) == len(team)


@needs_espeak
def test_the_ensemble_labels_retrains_and_exports(lantern_file, takes, tmp_path, monkeypatch):
    onnxruntime = pytest.importorskip("onnxruntime")
    pytest.importorskip("skl2onnx")
    monkeypatch.chdir(tmp_path)
    write_audio("said.wav", in_a_room(*(0.7 * take for take in takes[:3])))
    write_audio("other.wav", in_a_room(*(espeak(prose(3 * n, 2)) for n in range(16)), pause_s=0.6))
    saved, save = [], SegmentClassifier.save
    monkeypatch.setattr(SegmentClassifier, "save", lambda own, path: (saved.append(own), save(own, path)))
    options = "--unlabelled said.wav other.wav --output g.kws --review clips --method ensemble --vote weighted"
    held_out = ["--held-out", str(sorted(TAKES.iterdir())[0]), "--classifier", "c.onnx"]
    assert main(["improve", str(lantern_file), str(TAKES), *options.split(), *held_out]) == 0
    clips = json.loads((tmp_path / "clips/labels.json").read_text())["clips"]
    assert [one["file"] for one in clips if one["model_label"] == "keyword"] == ["said.wav"] * 3
    assert {one["file"] for one in clips if one["model_label"] == "other"} == {"other.wav"}
    assert (tmp_path / "g.kws").read_bytes() != lantern_file.read_bytes()

    session = onnxruntime.InferenceSession("c.onnx")
    window_s = float(session.get_modelmeta().custom_metadata_map["window_s"])
    unseen = frame_features(decode(SPEECH))
    features = np.array([window_statistics(part, window_s) for part in np.array_split(unseen, 40)])
    labels, probabilities = session.run(None, {"features": features})
    np.testing.assert_allclose(probabilities, saved[0].boosting.predict_proba(features), atol=1e-5)
    np.testing.assert_array_equal(labels, saved[0].boosting.predict(features))
    check_output("c.onnx", MAGIC)


def test_the_ensemble_needs_other_speech(lantern, base):
    with pytest.raises(earmark.EarmarkError, match="give more audio"):
        improve(lantern, TAKES, AUDIO / "garage", method="ensemble", base=base)
