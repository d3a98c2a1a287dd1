import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import earmark
from earmark.audio import samples
from earmark.audio.decoding import at_rate, decode
from tests.support import (
    AUDIO,
    SPEECH,
    TAKES,
    assert_refused,
    espeak,
    in_a_room,
    needs_espeak,
    prose,
    run,
    write_audio,
)


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Three minutes of speech, backwards, at several paces."""
    speech = np.concatenate([decode(samples.SPEECH), decode(SPEECH)])[::-1].copy()
    paced = np.concatenate([at_rate(speech, rate) for rate in (14000, 15000, 16000, 17000, 18000)])
    return write_audio(tmp_path_factory.mktemp("talk") / "talk.wav", paced)


def alarms_at(keyword, rate, path):
    return len(list(earmark.detect(earmark.Spotter(keyword, false_alarms_per_hour=rate), path)))


@needs_espeak
def test_a_dial_that_is_wrong_for_the_room_is_put_right(garden, tmp_path):
    talk = write_audio(tmp_path / "talk.wav", espeak(prose(0, 1500)))
    fitted, hours = earmark.calibrate(garden, talk), len(decode(talk)) / 16000 / 3600
    wrong = replace(garden, templates=tuple(one.stricter(-1) for one in fitted.templates))
    mended, rate = earmark.calibrate(wrong, talk), 6 / hours
    assert mended.room == (pytest.approx(hours), pytest.approx(1, abs=0.2))
    assert 3 <= alarms_at(mended, rate, talk) <= 12 < alarms_at(wrong, rate, talk)
    assert earmark.calibrate(mended, talk).room == pytest.approx(mended.room, abs=1e-4)


def test_a_few_quiet_minutes_relax_it_only_a_little(lantern):
    assert -0.2 < earmark.calibrate(lantern, in_a_room(pause_s=150)).room.shift < 0


@pytest.mark.parametrize("keep", [[], ["--keep"]])
def test_enrolling_again_keeps_the_calibration(talk, tmp_path, keep):
    shutil.copytree(TAKES, tmp_path / "word")
    enroll = ["enroll", "word", "word", "--output", "word.kws"]
    run(*enroll, cwd=tmp_path)
    assert "fitted to 3 minutes" in run("calibrate", "word.kws", *keep, talk, cwd=tmp_path).stdout
    before = earmark.Keyword.load(tmp_path / "word.kws")
    assert (tmp_path / "word/room").exists() == bool(keep)
    if keep:
        (tmp_path / "word.kws").unlink()
    assert "from 5 takes" in run(*enroll, cwd=tmp_path).stdout
    after = earmark.Keyword.load(tmp_path / "word.kws")
    assert after.room == pytest.approx(before.room)
    np.testing.assert_allclose(after.templates[0].calibration, before.templates[0].calibration, atol=1e-5)
    shutil.rmtree(tmp_path / "word")
    run("calibrate", "word.kws", "--reset", cwd=tmp_path)
    assert earmark.Keyword.load(tmp_path / "word.kws").room is None


def test_audio_that_cannot_calibrate_changes_nothing(lantern, talk, tmp_path):
    lantern.save(path := tmp_path / "word.kws")
    before = path.read_bytes()
    assert_refused(run("calibrate", path, AUDIO / "garden", "--keep"), "too few", "--negatives")
    assert_refused(run("calibrate", path, talk, TAKES, "--keep"), "holds the keyword")
    assert_refused(run("calibrate", path), "no audio")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_info_names_the_pair_that_is_easily_confused(lantern_file, garden, garage, tmp_path):
    garden.save(tmp_path / "garden.kws")
    garage.save(tmp_path / "garage.kws")
    files = [lantern_file, tmp_path / "garden.kws", tmp_path / "garage.kws"]
    report = json.loads(run("info", *files, "--json").stdout)
    assert [len(one["takes"]) for one in report["keywords"]] == [5, 5, 5]
    assert report["keywords"][1]["false_alarms_per_hour"] == garden.false_alarms_per_hour
    assert {frozenset((one["said"], one["heard"])) for one in report["confusions"]} == {
        frozenset((garden.name, garage.name))
    }
    assert 'Saying "open the garage" may set off "open the garden"' in run("info", *files).stdout
    assert "consistency" in run("info", lantern_file).stdout


@pytest.mark.parametrize("times", [2, 5, 60])
def test_the_keyword_said_faintly_in_the_audio_never_deafens_it(lantern, takes, talk, times):
    random = np.random.default_rng(0)
    noisy = [takes[n % 5] + random.normal(0, 0.1, len(takes[n % 5])) for n in range(times)]
    try:
        shift = earmark.calibrate(lantern, [talk, in_a_room(*noisy)]).room.shift
    except earmark.EarmarkError as error:
        assert times > 2
        assert "holds the keyword" in str(error)
    else:
        assert shift < earmark.calibrate(lantern, talk).room.shift + 0.3
