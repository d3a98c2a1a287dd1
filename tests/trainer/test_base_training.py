import sys
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

import earmark
from earmark.audio import samples
from earmark.audio.decoding import decode
from earmark.cli import main
from earmark.device.encoders.network import encode
from earmark.device.methods.aligned.model import Network
from earmark.device.stages.ops import NUMPY
from earmark.trainer.aligned.negatives import embeddings
from tests.support import SPEECH, TAKES, assert_at, assert_refused, at_rate, heard, run, spoken, write_audio


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Six minutes of speech-like sound that holds no word: the demo backwards, at many speeds."""
    folder, backwards = tmp_path_factory.mktemp("corpus"), decode(samples.SPEECH)[::-1]
    for rate in range(12000, 21000, 500):
        write_audio(folder / f"{rate}.wav", at_rate(backwards, rate))
    (folder / "broken.wav").write_text("not audio")
    return folder


def test_refitting_keeps_the_encoder_and_needs_no_torch(corpus, base, speech, tmp_path):
    arguments = ["train-base", corpus, "--encoder", "bundled", "--noise", SPEECH, "--output", tmp_path / "own.base"]
    done = run(*arguments, without=["torch", "transformers"])
    assert done.returncode == 0, done.stderr
    assert "fitting the GMM: 100%" in done.stderr
    assert "skipped" in done.stderr
    own = earmark.Base.load(tmp_path / "own.base").model
    assert all((a.weight.values == b.weight.values).all() for a, b in zip(own.layers, base.model.layers, strict=True))
    assert own.id != base.model.id
    assert run("enroll", "word", TAKES, "--base", tmp_path / "own.base", "--output", tmp_path / "w.kws").returncode == 0
    proposed = sorted(heard(earmark.Spotter(tmp_path / "w.kws", candidates=True), speech), key=lambda one: -one.score)
    assert_at(sorted(proposed[:2], key=lambda one: one.end), spoken("Hey lantern."))


def test_too_little_speech(tmp_path):
    done = run("train-base", SPEECH, "--encoder", "bundled", "--output", tmp_path / "own.base")
    assert done.returncode == 1
    assert f"{SPEECH}: " in done.stderr
    assert "too little" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_options_that_would_do_nothing_are_refused(tmp_path):
    done = run("train-base", SPEECH, "--encoder", "bundled", "--minutes", 5, "--output", tmp_path / "own.base")
    assert_refused(done, "--minutes")


def test_the_student_computes_what_listening_does():
    pytest.importorskip("torch")
    from earmark.trainer.base.distil import SHAPE
    from earmark.trainer.base.student import Student, on_device

    student, log_mel = Student(SHAPE, 40), np.random.default_rng(0).normal(0, 4, (2, 80, 40)).astype(np.float32)
    listening = encode(NUMPY, SHAPE, student.arrays(), SHAPE.blank_state(40, 2), log_mel)[1]
    np.testing.assert_allclose(
        student.predict(on_device(log_mel)).numpy(force=True), listening, atol=0.05 * listening.std()
    )


def test_training_learns_and_resumes(corpus, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    from transformers import WhisperConfig, WhisperFeatureExtractor, WhisperModel

    # The clock ticks once a step, so that a busy machine trains as far as an idle one.
    monkeypatch.setattr("earmark.trainer.base.distil.time", SimpleNamespace(monotonic=count(step=0.3).__next__))
    monkeypatch.setattr("earmark.trainer.base.distil.SCENE_FRAMES", 64)
    monkeypatch.setattr("earmark.trainer.base.distil.WARMING_STEPS", 4)
    monkeypatch.setattr("earmark.trainer.base.training.TRAINING_ROOMS", 20)
    torch.manual_seed(0)
    small = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 96, "decoder_ffn_dim": 96}
    WhisperModel(WhisperConfig(d_model=96, init_std=0.1, **small)).save_pretrained(tmp_path / "teacher")
    WhisperFeatureExtractor().save_pretrained(tmp_path / "teacher")

    def train(audio, minutes):
        reports = []
        options = {"minutes": minutes, "teacher": str(tmp_path / "teacher")}
        base = earmark.train_base(audio, tmp_path / "work", progress=lambda *told: reports.append(told), **options)
        return base, reports

    def losses(reports):
        return [(told[1], float(told[2].split()[1])) for told in reports if told[0] == "training the encoder"]

    first = train(corpus, 0.08)[1]
    base, second = train(corpus, 0.16)
    assert "running the teacher" in {told[0] for told in first} - {told[0] for told in second}
    assert losses(second)[0][0] >= 0.5
    assert losses(second)[0][1] < losses(first)[0][1]
    assert np.isfinite(earmark.enroll("word", TAKES, base=base).templates[0].calibration).all()
    with pytest.raises(earmark.EarmarkError, match="other audio"):
        train(SPEECH, 0.2)


def test_a_base_teaches_itself_without_whisper(corpus, base, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("earmark.trainer.base.training.TRAINING_ROOMS", 2)
    monkeypatch.setitem(sys.modules, "earmark.trainer.base.teacher", None)
    options = ["--start-from", "bundled", "--teacher", "bundled", "--steps", "2", "--output", f"{tmp_path}/own.base"]
    assert main(["train-base", str(corpus), *options]) == 0
    own, said = (
        earmark.Base.load(tmp_path / "own.base"),
        np.fromfile(tmp_path / "own.base.checkpoint/speech.pcm", "<i2"),
    )
    assert own.model.is_guarded
    targets = np.fromfile(tmp_path / "own.base.checkpoint/targets.f16", "<f2").reshape(-1, 63)[:1000]
    frames = embeddings(Network(NUMPY, own.model), said[:400_000] / np.float32(32768))[:, :-1]
    likeness = [(NUMPY.unit_length(targets.astype("f4")) * frames[lag : lag + 1000]).sum(1).mean() for lag in range(12)]
    assert np.argmax(likeness) == base.model.shape.lag_frames
    assert max(likeness) > 0.9
