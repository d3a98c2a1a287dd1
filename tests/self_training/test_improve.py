import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

import earmark
from earmark.audio.decoding import decode
from earmark.audio.sources import audio_files
from earmark.cli import main
from earmark.device.host.chunks import as_pcm
from earmark.device.methods.aligned.model import Network
from earmark.device.stages.ops import NUMPY
from earmark.self_training import check as improve_check
from earmark.self_training import clips as improve_clips
from earmark.self_training import matches as improve_matches
from earmark.self_training.clips import Best, Clip, Judgement, Labelled, blocks
from earmark.self_training.improve import improve
from earmark.self_training.matches import candidates, encode_blocks
from earmark.self_training.review import LEDGER, Review
from tests.support import AUDIO, SPEECH, TAKES, espeak, heard, in_a_room, needs_espeak, prose, spoken, write_audio

LANTERNS = spoken("Hey lantern.")
VOICES = [("en-us+f3", 60, 150), ("en-gb+m3", 35, 165), ("en-us+m7", 45, 140), ("en-us+f2", 50, 170)]


def _labelled(improvement, label):
    return sorted((one.clip for one in improvement.clips if one.label == label), key=lambda clip: clip.start_s)


def _contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.wav")}


def _clips(count, label=Judgement.KEYWORD):
    noise = np.random.default_rng(0).normal(0, 0.1, (count, 16000))
    return [Labelled(Clip("talk.mp3", 5.0 * n, 5.0 * n + 1, as_pcm(row)), label) for n, row in enumerate(noise)]


@pytest.fixture(scope="module")
def lamp(base):
    takes = [in_a_room(espeak("open the garden", pitch=40 + 5 * n, speed=145 + 8 * n)) for n in range(4)]
    return earmark.enroll("garden", takes, base=base), takes


def _said(text):
    return [in_a_room(espeak(text, *voice), espeak(text, voice[0], voice[1] + 9, voice[2] - 12)) for voice in VOICES]


@needs_espeak
def test_it_learns_other_voices_and_no_near_word(lamp, base):
    keyword, takes = lamp
    wanted, near, talk = _said("open the garden"), _said("open the garage"), in_a_room(espeak(prose(0, 250)))
    new = in_a_room(espeak("open the garden", "en-us+f4", 55, 155))
    found = improve(keyword, takes, [*wanted, *near, talk], held_out=new, base=base)
    is_wanted = {f"recording {n}": n <= len(wanted) for n in range(1, 10)}
    assert len(_labelled(found, Judgement.KEYWORD)) >= 6
    assert all(is_wanted[clip.source] for clip in _labelled(found, Judgement.KEYWORD))
    assert _labelled(found, Judgement.OTHER)
    assert not any(is_wanted[clip.source] for clip in _labelled(found, Judgement.OTHER))
    assert found.check.missed_after <= found.check.missed_before
    (before,), (after,) = (heard(earmark.Spotter(one, backend="numpy"), new) for one in (keyword, found.keyword))
    assert after.score > before.score


@needs_espeak
def test_audio_with_only_near_words_changes_nothing(lamp, base, caplog):
    keyword, takes = lamp
    own_voice = in_a_room(*(espeak("open the garage", pitch=pitch) for pitch in range(35, 65, 5)))
    found = improve(keyword, takes, [*_said("open the garage"), own_voice, in_a_room(espeak(prose(0, 100)))], base=base)
    assert found.clips
    assert not found.changed
    assert found.keyword.templates is keyword.templates
    assert "unchanged" in caplog.text


def test_the_command_leaves_clips_and_takes_corrections(lantern, tmp_path, capsys, caplog, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(improve_check, "MOST_FOLDS", 1)
    lantern.in_room(earmark.Room(1.0, 0.25)).save("f.kws")
    given = (tmp_path / "f.kws").read_bytes()
    shutil.copytree(TAKES, "f")
    shutil.copy(SPEECH, "talk.ogg")
    (tmp_path / "broken.wav").write_bytes(b"not audio")
    command = ["improve", "f.kws", "f", "--unlabelled", ".", "--output", "g.kws"]
    assert main(command) == 0
    review = tmp_path / "hey-lantern-review"
    offered = json.loads((review / LEDGER).read_text())["clips"]
    assert {one["file"] for one in offered} == {"talk.ogg"}
    assert "broken.wav" in caplog.text
    assert all(path.name.startswith(f"model-{path.parent.name}-talk-at-") for path in _contents(review))
    finds = [(one["start"], one["end"]) for one in offered if one["model_label"] == "keyword"]
    assert finds
    assert all(np.abs(np.subtract(LANTERNS, find)).max(1).min() < 0.15 for find in finds)
    assert "Of 25 trials on held-out takes" in capsys.readouterr().out
    first = earmark.Keyword.load("g.kws")
    assert first.room == (1.0, 0.25)

    refused, *_, deleted = [*sorted((review / "keyword").iterdir()), *(review / "unsure").iterdir()]
    refused = refused.rename(review / "other" / refused.name)
    deleted.unlink()
    os.rename("talk.ogg", "renamed.ogg")
    corrected = _contents(review)
    caplog.clear()
    assert main([*command, "--held-out", str(refused)]) == 0
    assert _contents(review) == corrected
    assert "show no gain" in caplog.text
    before, after = (
        max(hit.score for hit in earmark.detect(earmark.Spotter(one, candidates=True, backend="numpy"), refused))
        for one in (first, "g.kws")
    )
    assert after < before - 1
    assert (tmp_path / "f.kws").read_bytes() == given


def test_a_family_keeps_its_voices_and_its_negatives(base, takes, caplog):
    people, rival = {"Ali": takes[:2], "Sam": takes[2:4]}, audio_files(AUDIO / "garage")[0]
    family = earmark.enroll("hey lantern", people, negatives=rival, base=base)
    with pytest.raises(earmark.EarmarkError, match="has 2 voices"):
        improve(family, takes, SPEECH, base=base)
    found = improve(family, people, SPEECH, negatives=rival, held_out=takes[4], base=base)
    assert found.changed
    assert [take.template for take in found.keyword.takes] == [0, 0, 1, 1]
    assert found.keyword.negatives == 1
    assert len(list(earmark.detect(earmark.Spotter(found.keyword, backend="numpy"), SPEECH))) == len(LANTERNS)
    assert "forget" not in caplog.text
    improve(family, people, rival, base=base)
    assert "it will forget them" in caplog.text


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_input_is_never_the_output(lantern_file, tmp_path, link, caplog):
    output = tmp_path / "g.kws" if link else lantern_file
    if link:
        link(lantern_file, output)
    assert main(["improve", str(lantern_file), str(TAKES), "--unlabelled", str(SPEECH), "--output", str(output)]) == 1
    assert "never overwritten" in caplog.text


def test_bad_input_is_named(lantern, base, tmp_path):
    (tmp_path / "empty.wav").touch()
    mixture = base.model.mixture._replace(bias=base.model.mixture.bias + 1)
    for complaint, changes in {
        "another base": {"base": replace(base, model=replace(base.model, mixture=mixture))},
        "do not sound like": {"takes": AUDIO / "garage"},
        "no such file": {"unlabelled": tmp_path / "absent.wav"},
        "the file is empty": {"unlabelled": tmp_path / "empty.wav"},
        "apart from the takes": {"unlabelled": TAKES},
        "lies among the takes": {"review": TAKES / "review"},
        "holds other files": {"review": tmp_path},
        "cannot be used": {"review": tmp_path / "empty.wav"},
        "no method": {"method": "guess"},
    }.items():
        with pytest.raises(earmark.EarmarkError, match=complaint):
            improve(lantern, **{"takes": TAKES, "unlabelled": SPEECH, "base": base} | changes)


def test_no_correction_is_undone(tmp_path):
    clips = _clips(5)
    assert Review(tmp_path, "lamp").add(clips) == 5
    moved, copied, deleted, renamed, _ = sorted((tmp_path / "keyword").iterdir())
    moved.rename(tmp_path / "other" / moved.name)
    shutil.copy(copied, tmp_path / "other")
    deleted.unlink()
    renamed.rename(renamed.with_name("checked.wav"))
    corrected, review = _contents(tmp_path), Review(tmp_path, "lamp")
    assert review.add(clips) == review.add(_clips(5, Judgement.OTHER)) == 0
    assert _contents(tmp_path) == corrected
    expected = [(Judgement.KEYWORD, False), (Judgement.KEYWORD, True), (Judgement.OTHER, True), (Judgement.OTHER, True)]
    assert sorted((one.label, one.by_user) for one in review.clips) == expected
    assert review.add(_clips(6)) == 1


def test_a_review_that_cannot_be_trusted_is_refused(tmp_path):
    Review(tmp_path, "lamp").add(_clips(1, Judgement.UNSURE))
    with pytest.raises(earmark.EarmarkError, match="clips of 'lamp'"):
        Review(tmp_path, "fan")
    for label in ("keyword", "other"):
        shutil.copy(next((tmp_path / "unsure").iterdir()), tmp_path / label / "mine.wav")
    with pytest.raises(earmark.EarmarkError, match="the same clip"):
        Review(tmp_path, "lamp")
    write_audio(tmp_path / "other/mine.wav", decode(SPEECH)[: 11 * 16000])
    with pytest.raises(earmark.EarmarkError, match="longer than 10 s"):
        Review(tmp_path, "lamp")
    (tmp_path / LEDGER).write_text('{"keyword": "lamp", "clips": [3]}')
    with pytest.raises(earmark.EarmarkError, match="is damaged"):
        Review(tmp_path, "lamp")


def test_blocks_lose_and_repeat_no_occurrence_and_few_are_kept(lantern, base, monkeypatch):
    network, samples = Network(NUMPY, base.model), decode(SPEECH)
    monkeypatch.setattr(improve_clips, "BLOCK_S", 3)
    monkeypatch.setattr(improve_matches, "CANDIDATES", len(LANTERNS))
    found = candidates(network, lantern.templates, encode_blocks(network, blocks("talk", np.array_split(samples, 7))))
    np.testing.assert_allclose(sorted(clip[1:3] for clip in found), LANTERNS, atol=0.15)
    best = Best(2)
    for score, item in zip([1, 5, 5, 3, 5], "abcde", strict=True):
        best.add(score, item)
    assert best.ranked() == ["b", "c"]
