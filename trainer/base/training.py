"""Making a base model from unlabelled audio."""

import hashlib
import math
import tempfile
from pathlib import Path

from earmark.audio.sources import audio_files
from earmark.device.arguments import checked
from earmark.device.encoders.clarity import with_clarity
from earmark.device.encoders.network import FRAME_SAMPLES
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import Paths, StrPath, each_path, replacing
from earmark.device.formats.int8 import quantize
from earmark.device.methods.aligned.model import StoredLayer
from earmark.device.stages.ops import NUMPY, Array
from earmark.trainer.base import own_teacher
from earmark.trainer.base.banks import BANK_S, build_base
from earmark.trainer.base.base_file import Base
from earmark.trainer.base.corpus import Corpus, join_corpus
from earmark.trainer.base.scenes import SceneMixer
from earmark.trainer.progress import Progress, quietly

DEFAULT_TEACHER = "openai/whisper-small"
DEFAULT_MINUTES = 60.0
MIN_SPEECH_S = 5 * 60
PAUSE_S = 0.45
TRAINING_ROOMS = 2000


def existing_files(paths: Paths) -> list[Path]:
    files = [file for path in each_path(paths) for file in audio_files(path)]
    for file in files:
        if not file.exists():
            raise EarmarkError(f"{file}: does not exist; check the path")
    return files


def speech_corpus(speech: list[Path], folder: Path, limit_s: float, progress: Progress) -> Corpus:
    if not speech:
        raise EarmarkError("there is no audio to train on; give files or folders of speech")
    return join_corpus(speech, folder / "speech.pcm", progress, pause_s=PAUSE_S, least_s=MIN_SPEECH_S, limit_s=limit_s)


def noise_corpus(noise: list[Path], folder: Path, limit_s: float, progress: Progress) -> Corpus:
    return join_corpus(noise, folder / "noise.pcm", progress, pause_s=0, least_s=1, limit_s=limit_s)


def _corpora(
    speech: list[Path], noise: list[Path], folder: Path, limit_s: float, progress: Progress
) -> tuple[Corpus, Corpus | None]:
    return speech_corpus(speech, folder, limit_s, progress), noise_corpus(
        noise, folder, limit_s, progress
    ) if noise else None


def _claim(folder: Path, files: list[Path], teacher: str) -> None:
    """Make sure that what the folder holds came from the same inputs."""
    inputs = hashlib.sha256(ascii([teacher, [(f.name, f.stat().st_size) for f in files]]).encode()).hexdigest()
    stamp = folder / "inputs.sha256"
    if (folder / "speech.pcm").exists() and not (stamp.exists() and stamp.read_text() == inputs):
        raise EarmarkError(f"{folder}: holds a run on other audio or another teacher; delete it or choose another")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise EarmarkError(f"{folder}: cannot be made ({error.strerror}); choose another checkpoint folder") from error
    with replacing(stamp) as file:
        file.write(inputs.encode())


def _targets(teacher: str | Base, speech: Corpus, folder: Path, outputs: int, progress: Progress) -> Array:
    if isinstance(teacher, Base):
        return own_teacher.teach(teacher.model, speech, folder, outputs, progress)
    # Only Whisper needs transformers.
    from earmark.trainer.base.teacher import teach

    return teach(teacher, speech, folder, outputs, progress)


@checked
def train_base(
    audio: Paths,
    checkpoint: StrPath,
    *,
    noise: Paths = (),
    minutes: float | None = None,
    steps: int | None = None,
    start_from: Base | None = None,
    teacher: str | Base = DEFAULT_TEACHER,
    progress: Progress = quietly,
) -> Base:
    """Train an encoder for `minutes` or `steps` in all, and fit the rest. The same `checkpoint` resumes a run."""
    if minutes is not None and not 0 < minutes < math.inf:
        raise EarmarkError(f"{minutes} minutes is not a time budget; give a number above 0")
    if steps is not None and steps < 1:
        raise EarmarkError(f"{steps} steps is not a budget; give a number above 0")
    speech_files, noise_files = existing_files(audio), existing_files(noise)
    # Only this path needs torch.
    from earmark.trainer.base.distil import FRONT, SHAPE, Budget, distil
    from earmark.trainer.base.student import Student, TorchArrays

    folder = Path(checkpoint)
    front, shape = (start_from.model.front, with_clarity(start_from.model.shape)) if start_from else (FRONT, SHAPE)
    _claim(folder, speech_files + noise_files, teacher if isinstance(teacher, str) else teacher.model.id)
    speech, noises = _corpora(speech_files, noise_files, folder, math.inf, progress)
    targets, student = _targets(teacher, speech, folder, shape.outputs - 1, progress), Student(shape, front.bands)
    if start_from:
        student.adopt([layer.unpacked(NUMPY) for layer in start_from.model.layers])
    mixer = SceneMixer(front, speech[: len(targets) * FRAME_SAMPLES], noises, TorchArrays(), TRAINING_ROOMS)
    budget = Budget(steps or math.inf, 60 * (minutes or (math.inf if steps else DEFAULT_MINUTES)))
    layers = distil(student, mixer, targets, folder / "encoder.npz", budget, progress)
    stored = [StoredLayer(quantize(NUMPY, weight), bias) for weight, bias in layers]
    return build_base(shape, stored, SceneMixer(front, speech, noises), progress)


@checked
def refit_base(audio: Paths, encoder: Base, *, noise: Paths = (), progress: Progress = quietly) -> Base:
    """Keep a base's encoder, and fit the GMM and the banks to other speech."""
    model = encoder.model
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        tapes = _corpora(existing_files(audio), existing_files(noise), Path(folder), 8 * BANK_S, progress)
        return build_base(model.shape, model.layers, SceneMixer(model.front, *tapes), progress)
