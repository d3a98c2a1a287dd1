from functools import cache

import numpy as np
import pytest

import earmark
from earmark.audio.decoding import decode
from earmark.device.formats.int8 import dequantize
from earmark.device.stages.ops import NUMPY
from earmark.trainer.takes.verdicts import Verdict
from tests.support import AUDIO, UNGUARDED_RATE, assert_at, at_rate, espeak, heard, in_a_room, needs_espeak, spoken

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

from earmark.export.backends import onnx_backend
from earmark.export.backends.onnx_backend import enrolled


@pytest.fixture(scope="module", autouse=True)
def _one_session_for_each_graph():
    """Opening the graph takes as long as running it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnx_backend, "open_session", cache(onnx_backend.open_session))
        yield


@pytest.fixture(scope="module")
def graph(tmp_path_factory, base):
    bundle = earmark.export_bundle(
        [], tmp_path_factory.mktemp("bundle"), profile="ios", format="onnx", base=base
    ).bundle
    return bundle.read("enroll.onnx")


def found_by(results, speech, **options):
    assert results["status"][0] == 0
    return heard(earmark.Spotter(earmark.from_blobs("word", [results["blob"].tobytes()]), **options), speech)


def clips(word, count=5):
    return [decode(AUDIO / word / f"{n}.ogg") for n in range(1, count + 1)]


def test_it_is_small_and_standard(graph):
    onnx.checker.check_model(model := onnx.load_from_string(graph), full_check=True)
    assert [opset.domain for opset in model.opset_import] == [""]
    assert len(graph) <= 14_000_000


def test_it_gives_pythons_keyword(graph, lantern, takes, speech):
    results = enrolled(graph, takes)
    assert results["verdicts"].tolist() == [Verdict.GOOD] * 5 + [Verdict.ABSENT] * 5
    np.testing.assert_allclose(results["consistency"][:5], [take.consistency for take in lantern.takes], atol=0.02)
    np.testing.assert_allclose(results["durations"][:5], [take.duration_s for take in lantern.takes], atol=0.03)
    keyword = earmark.from_blobs("word", [results["blob"].tobytes()])
    ours, theirs = (dequantize(NUMPY, one.templates[0].member_weights).ravel() for one in (keyword, lantern))
    assert np.corrcoef(ours, theirs)[0, 1] > 0.95
    assert results["false_alarms_per_hour"][0] == pytest.approx(keyword.false_alarms_per_hour, rel=0.01)
    assert_at(found_by(results, speech), spoken("Hey lantern."))


def test_each_take_gets_its_verdict_and_bad_ones_do_no_harm(graph, takes, speech):
    random = np.random.default_rng(0)
    knock = np.concatenate([random.normal(0, 0.05, 2400), np.zeros(24_000), takes[2]])
    cases = [
        (takes[0] * np.nan, Verdict.NOT_SAMPLES),
        (takes[0], Verdict.GOOD),
        (np.clip(takes[1] * 30, -1, 1), Verdict.CLIPPED),
        (knock, Verdict.GOOD),
        (takes[3][8000:8800], Verdict.TOO_SHORT),
        (takes[3] / 3000, Verdict.TOO_FAINT),
        (random.normal(0, 0.05, 32000), Verdict.NO_WORD),
        (decode(AUDIO / "speech.ogg")[28000:90000], Verdict.TOO_LONG),
        (clips("garden", 1)[0], Verdict.UNLIKE),
        (takes[4], Verdict.GOOD),
    ]
    results = enrolled(graph, [take for take, _ in cases])
    assert results["verdicts"].tolist() == [verdict for _, verdict in cases]
    assert_at(found_by(results, speech), spoken("Hey lantern."))


def test_one_take_is_enough_and_none_is_not(graph, takes, speech):
    assert_at(found_by(enrolled(graph, takes[:1]), speech), spoken("Hey lantern."))
    for given, verdict in (([], Verdict.ABSENT), ([np.zeros(9000)], Verdict.TOO_FAINT)):
        results = enrolled(graph, given)
        assert (results["status"][0], results["verdicts"][0], results["blob"].any()) == (1, verdict, False)
        assert all(np.isfinite(value).all() for value in results.values())


def test_negatives(graph, speech):
    assert len(found_by(enrolled(graph, clips("garden")), speech, false_alarms_per_hour=UNGUARDED_RATE)) == 2
    taught = enrolled(graph, clips("garden"), clips("garage", 2))
    assert_at(found_by(taught, speech, false_alarms_per_hour=UNGUARDED_RATE), spoken("Open the garden."))
    results = enrolled(graph, clips("garden"), [*clips("garage", 2), clips("garden")[2]])
    assert (results["status"][0], results["suspect"][0], results["blob"].any()) == (2, 2, False)


def test_a_take_that_cannot_be_told_from_a_near_word_is_learnt_against_without_deafness(graph, speech, caplog):
    (gapped,) = clips("garden", 1)
    gapped[int(0.35 * len(gapped)) :][:1600] = 0
    negatives = [*clips("garage", 2), gapped]
    assert _python_refuses(clips("garden"), negatives) == 0
    assert "negative 3: is very like the keyword" in caplog.text
    assert_at(found_by(enrolled(graph, clips("garden"), negatives), speech), spoken("Open the garden."))


def test_another_rate(base, takes, speech, tmp_path):
    bundle = earmark.export_bundle([], tmp_path, profile="ios", format="onnx", sample_rate=44100, members=5).bundle
    found = found_by(enrolled(bundle.read("enroll.onnx"), [at_rate(take, 44100) for take in takes]), speech)
    assert_at(found, spoken("Hey lantern."))
    assert {one.votes for one in found} == {5}


def _python_refuses(takes, negatives):
    try:
        earmark.enroll("word", takes, negatives=negatives)
    except earmark.EarmarkError as error:
        return 2 if "holds the keyword" in str(error) else 1
    return 0


@needs_espeak
def test_it_judges_as_python_does(graph, takes):
    light = [in_a_room(espeak("kitchen light", pitch=pitch)) for pitch in (40, 45, 50, 55, 60, 52)]
    near = [in_a_room(espeak(f"kitchen {word}")) for word in ("night", "right")]
    cases = [(light[:5], near, 0), (light[:5], [*near, light[5]], 2), (takes[:3] + clips("garage", 2), [], 1)]
    for own, negatives, status in cases:
        assert enrolled(graph, own, negatives)["status"][0] == _python_refuses(own, negatives) == status
