import os
import zlib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import EarmarkError, Keyword, Spotter
from earmark.trainer.base.base_file import BUNDLED
from tests.support import AUDIO, SPEECH, TAKES, assert_at, heard, spoken


def test_a_saved_keyword_gives_the_same_detections(lantern, lantern_file, speech):
    assert heard(Spotter([lantern_file]), speech) == heard(Spotter([lantern]), speech) != []
    assert Keyword.load(lantern_file).model.id == lantern.model.id


@pytest.mark.parametrize(("version", "base_id"), [(1, "ee6bc582"), (2, "b1589dbb"), (3, "d1e03c04"), (4, "8d95b4c1")])
def test_a_file_of_each_released_format_still_works(version, base_id, speech, backend):
    """Never regenerate these files: they stand for the ones that users have stored."""
    path = AUDIO.parent / f"stored/format-{version}.kws"
    assert (path.read_bytes()[8], Keyword.load(path).model.id) == (version, base_id)
    assert_at(heard(Spotter([path], backend=backend), speech), spoken("Hey lantern."))


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_keyword_is_saved_in_the_oldest_format_that_holds_it(version, tmp_path):
    Keyword.load(AUDIO.parent / f"stored/format-{version}.kws").save(tmp_path / "again.kws")
    assert (tmp_path / "again.kws").read_bytes()[8] == version


def test_it_is_small_and_holds_no_paths(lantern_file):
    assert lantern_file.stat().st_size <= 700_000
    assert TAKES.name.encode() + b"/" not in lantern_file.read_bytes()


@pytest.mark.parametrize("name", ["يا مصباح", "你好", 'a/b "c" \\ $(d) %s', "می‌خواهم"])
def test_names_stay_text(lantern, tmp_path, name):
    replace(lantern, name=name).save(tmp_path / "word.kws")
    assert Keyword.load(tmp_path / "word.kws").name == name


@pytest.mark.parametrize("name", ["", "  ", "two\nlines", "\x1b[2J", "x" * 201])
def test_names_that_cannot_be_printed_are_refused(lantern, name):
    with pytest.raises(EarmarkError, match="name"):
        replace(lantern, name=name)


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_any_damage_is_noticed(lantern_file, share, cut):
    data = bytearray(lantern_file.read_bytes())
    at = int(share**4 * len(data))
    data[at] ^= 0x10
    damaged = lantern_file.with_name("damaged.kws")
    damaged.write_bytes(data[:at] if cut else data)
    with pytest.raises(EarmarkError, match=r"damaged\.kws: "):
        Keyword.load(damaged)


@pytest.mark.parametrize(("old", "new"), [(b'"bands": 40', b'"bands": 41'), (b'"name"', b'"nome"'), (b"int8", b"int9")])
def test_wrong_contents_under_a_right_checksum(lantern_file, tmp_path, old, new):
    body = lantern_file.read_bytes()[:-4].replace(old, new, 1)
    (tmp_path / "odd.kws").write_bytes(body + zlib.crc32(body).to_bytes(4, "little"))
    with pytest.raises(EarmarkError, match=r"odd\.kws: .*damaged"):
        Keyword.load(tmp_path / "odd.kws")


@pytest.mark.parametrize("path", [SPEECH, BUNDLED])
def test_other_files_are_not_taken_for_keywords(path):
    with pytest.raises(EarmarkError, match="not an Earmark keyword file"):
        Keyword.load(path)


def test_a_failed_save_keeps_the_old_file(lantern, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "word.kws").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(EarmarkError, match="No space"):
        lantern.save(tmp_path / "word.kws")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
