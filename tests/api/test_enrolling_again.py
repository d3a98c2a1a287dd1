"""A keyword's folder holds all that made it."""

import shutil
from dataclasses import replace

import pytest

import earmark
from earmark.cli import main
from earmark.device.formats.int8 import Int8
from tests.remembering import FOLDER_VARIABLE
from tests.support import AUDIO, TAKES, assert_at, assert_refused, heard, run, spoken


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def enroll(*args):
    assert main(["enroll", *map(str, args)]) == 0


def test_one_of_a_set_remembers_its_rivals_even_when_they_are_gone(speech, tmp_path):
    for word in ("garden", "garage"):
        shutil.copytree(AUDIO / word, tmp_path / "set" / word)
    enroll("--set", "set")
    shutil.rmtree("set/garage")
    enroll("garden", "set/garden", "--negatives", TAKES / "1.ogg", "--output", "set/garden.kws")
    for keyword in (earmark.Keyword.load("set/garden.kws"), earmark.enroll("garden", "set/garden")):
        assert keyword.negatives == 6
        assert_at(heard(earmark.Spotter(keyword), speech), spoken("Open the garden."), within=0.25)
    enroll("garden", AUDIO / "garden", "--output", "set/garden.kws")
    assert earmark.Keyword.load("set/garden.kws").negatives == 6


def test_the_takes_the_base_and_the_options_are_kept_until_they_are_changed(base, tmp_path, monkeypatch):
    weight = base.model.mixture.weight
    mixture = base.model.mixture._replace(weight=Int8(weight.values, weight.scale * 1.01))
    (own := replace(base, model=replace(base.model, mixture=mixture))).save("own.base")
    enroll("word", shutil.copytree(TAKES, "takes"), "--base", "own.base", "--in-sentences")
    first = (tmp_path / "word.kws").read_bytes()
    shutil.rmtree("takes")
    for name in ("own.base", "word.kws"):
        (tmp_path / name).unlink()
    with monkeypatch.context() as afresh:
        # A remembered result would be the same bytes even if learning could not be repeated.
        afresh.delenv(FOLDER_VARIABLE)
        enroll("word")
    assert (tmp_path / "word.kws").read_bytes() == first
    assert earmark.Keyword.load("word.kws").model.id == own.model.id
    for _ in range(2):
        enroll("word", *["--base", "bundled", "--no-in-sentences"] * (tmp_path / "word/model.base").exists())
        assert ((again := earmark.Keyword.load("word.kws")).model.id, again.in_sentences) == (base.model.id, False)


def test_a_keyword_from_before_folders_had_settings_tells_its_own(lantern):
    replace(lantern, name="word", in_sentences=True).save("word.kws")
    enroll("word", TAKES)
    assert earmark.Keyword.load("word.kws").in_sentences


def test_new_takes_replace_the_kept_ones_which_are_set_aside(tmp_path):
    enroll("word", TAKES)
    enroll("word", AUDIO / "garden")
    enroll("word")
    assert len(earmark.Keyword.load("word.kws").takes) == len(list(tmp_path.glob("word/.replaced/*"))) == 5


def test_a_keyword_kept_among_its_own_takes_is_no_second_person(tmp_path):
    shutil.copytree(TAKES, "takes")
    for _ in range(2):
        enroll("word", "takes", "--negatives", AUDIO / "garden/1.ogg", "--output", "takes/word.kws")
    assert len(earmark.Keyword.load("takes/word.kws").takes) == 5


@pytest.mark.parametrize(
    ("takes", "shift", "is_kept"), [(TAKES, 0.5, True), (AUDIO / "garden", 0.5, False), (TAKES, 30, False)]
)
def test_a_correction_is_carried_over_only_if_it_fits(lantern, capsys, takes, shift, is_kept):
    replace(lantern, name="word").in_room(room := earmark.Room(0.5, shift)).save("word.kws")
    enroll("word", takes)
    assert earmark.Keyword.load("word.kws").room == (room if is_kept else None)
    assert ("was dropped" in capsys.readouterr().out) != is_kept


def test_damaged_settings_are_named(tmp_path):
    (tmp_path / "word").mkdir()
    (tmp_path / "word/earmark.json").write_text('{"in_sentences": "yes"}')
    assert_refused(run("enroll", "word", TAKES), "earmark.json", "in_sentences")


def test_a_folder_of_keywords_moves_to_the_bundled_base_past_one_without_takes(base, speech, tmp_path):
    stored = AUDIO.parent / "stored"
    for name in ("a-bare", "kept"):
        shutil.copy(stored / "format-3.kws", f"{name}.kws")
    shutil.copytree(TAKES, "kept")
    done = run("enroll", "--again", tmp_path)
    assert done.returncode == 1
    assert "a-bare.kws is left as it was: its takes were not kept" in done.stderr
    assert (tmp_path / "a-bare.kws").read_bytes() == (stored / "format-3.kws").read_bytes()
    earlier, again = earmark.Keyword.load("a-bare.kws"), earmark.Keyword.load("kept.kws")
    assert again.name == earlier.name
    assert again.model.id == base.model.id != earlier.model.id
    assert_at(heard(earmark.Spotter(again), speech), spoken("Hey lantern."))
    assert_refused(run("enroll", "--again", "kept"), "holds .kws files")
