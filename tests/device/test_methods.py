"""What every method promises. A new one is tested as soon as it is registered."""

import ast

import numpy as np
import pytest

import earmark
from earmark.device.methods.registry import METHODS
from earmark.trainer.methods import training_of
from tests.support import ROOT, TAKES, heard, in_a_room


@pytest.fixture(scope="module", params=METHODS)
def keyword(request):
    return earmark.enroll("word", TAKES, method=request.param)


@pytest.fixture(scope="module")
def stream(takes):
    return in_a_room(takes[0], takes[1][::-1], takes[2], pause_s=2)


def found(keyword, stream, **options):
    return heard(earmark.Spotter(keyword, **{"backend": "numpy"} | options), stream)


def assert_same(ours, theirs):
    assert [one.end for one in ours] == [one.end for one in theirs] != []
    assert [one.score for one in ours] == pytest.approx([one.score for one in theirs], abs=1e-4)


def test_it_hears_its_takes_and_not_their_reverse(keyword, stream):
    assert [round(one.start / 3.6) for one in found(keyword, stream)] == [1, 3]


def test_it_is_the_same_after_saving(keyword, stream, tmp_path):
    keyword.save(tmp_path / "word.kws")
    assert_same(found(tmp_path / "word.kws", stream), found(keyword, stream))


def test_chunking_changes_nothing(keyword, stream):
    spotter = earmark.Spotter(keyword, backend="numpy")
    assert list(earmark.listen(spotter, np.array_split(stream, 97))) == found(keyword, stream) != []


def test_every_back_end_agrees(keyword, stream, backend):
    ours, theirs = (
        [(one.end, one.score) for one in found(keyword, stream, backend=name)] for name in (backend, "numpy")
    )
    assert ours
    np.testing.assert_allclose(ours, theirs, atol=0.05)


def test_a_stricter_room_lowers_every_score_by_its_shift(keyword, stream):
    before, after = (
        [one.score for one in found(k, stream, candidates=True)]
        for k in (keyword, keyword.in_room(earmark.Room(1, 0.5)))
    )
    np.testing.assert_allclose(np.subtract(before, after), 0.5, atol=1e-3)


def test_it_has_blobs_or_says_that_it_has_none(keyword, stream):
    if keyword.way.has_blobs:
        again = earmark.Keyword.of_blobs("word", keyword.model, [(blob, "") for blob in keyword.blobs()])
        assert found(again, stream) == found(keyword, stream)
    else:
        with pytest.raises(earmark.EarmarkError, match="a blob is not for"):
            keyword.blobs()


def test_it_exports_as_tables(keyword, stream, tmp_path):
    earmark.export_bundle(keyword, tmp_path / "bundle", profile="linux-64mb", format="tables")
    assert_same(found(tmp_path / "bundle", stream), found(keyword, stream, profile="linux-64mb"))


def test_its_own_settings_enrol_it_again(keyword):
    settings = training_of(keyword.method).settings_of(keyword).given()
    assert earmark.enroll("word", TAKES, **settings).header() == keyword.header()


def test_what_listens_knows_the_methods_only_through_the_protocol():
    files = [path for path in (ROOT / "device").rglob("*.py") if "methods" not in path.parts]
    imports = (node for path in files for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    named = {node.module for node in imports if isinstance(node, ast.ImportFrom) and ".methods" in node.module}
    assert named == {"earmark.device.methods.protocol", "earmark.device.methods.registry"}
