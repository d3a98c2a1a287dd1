"""Wrong types, and input past a stated limit."""

import numpy as np
import pytest

import earmark
from earmark.audio import decoding
from tests.support import SPEECH, TAKES, write_audio


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda k: earmark.enroll(TAKES, "word"), "name"),
        (lambda k: earmark.enroll("word", None), "takes"),
        (lambda k: earmark.enroll("word", [b"bytes"]), "takes"),
        (lambda k: earmark.enroll("word", TAKES, sample_rate="16k"), "sample_rate"),
        (lambda k: earmark.enroll_set([TAKES]), "keywords"),
        (lambda k: earmark.Spotter(3), "keywords"),
        (lambda k: earmark.Spotter(k, false_alarms_per_hour="few"), "false_alarms_per_hour"),
        (lambda k: earmark.Spotter(k, channels=1.5), "channels"),
        (lambda k: earmark.Spotter(k, on_response=1), "on_response"),
        (lambda k: earmark.Spotter(k, backend="numpy").process("talk.wav"), "chunk"),
        (lambda k: earmark.Spotter(k, backend="numpy").switch(k, True), "name"),
        (lambda k: earmark.detect(k, SPEECH), "spotter"),
        (lambda k: earmark.listen(earmark.Spotter(k, backend="numpy"), "talk.wav"), "chunks"),
        (lambda k: earmark.calibrate(k, 5), "audio"),
        (lambda k: earmark.search_audio(SPEECH, TAKES, top="3"), "top"),
        (lambda k: earmark.export_bundle(k, None, profile="pi-4", format="tables"), "output"),
        (lambda k: earmark.from_blobs("word", b"blob"), "blobs"),
        (lambda k: k.save(None), "path"),
    ],
)
def test_a_wrong_type_is_named_at_the_call(lantern, call, argument):
    with pytest.raises(TypeError, match=f"`{argument}`"):
        call(lantern)


@pytest.mark.parametrize(
    "call",
    [
        lambda k, path: earmark.classify(k, path),
        lambda k, path: earmark.enroll("word", TAKES, method="histogram", positive_sentences=path),
    ],
)
def test_audio_past_a_limit_is_refused_before_its_end(lantern, speech, tmp_path, monkeypatch, call):
    path, mixed, blocks = write_audio(tmp_path / "long.wav", np.tile(speech, 20)), decoding.mixed_down, []
    monkeypatch.setattr(decoding, "mixed_down", lambda *given: blocks.append(1) or mixed(*given))
    with pytest.raises(earmark.EarmarkError, match="longer than 60 s"):
        call(lantern, path)
    assert len(blocks) * decoding.MIXING_S < 100
