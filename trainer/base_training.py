"""Making a base model from unlabelled audio."""

import hashlib
import math
import tempfile
from pathlib import Path

import numpy as np

from earmark.device.errors import EarmarkError
from earmark.device.features import FrontEnd
from earmark.device.files import Paths, StrPath, each_path, replacing
from earmark.device.int8 import quantize
from earmark.device.model import StoredLayer
from earmark.device.ops import NUMPY
from earmark.trainer.audio import audio_files
from earmark.trainer.banks import BANK_S, build_base
from earmark.trainer.base import Base
from earmark.trainer.excerpts import Excerpts, Spectrogram
from earmark.trainer.progress import Progress, quietly
from earmark.trainer.tape import Tape, record_tape

DEFAULT_TEACHER = "openai/whisper-small"
DEFAULT_MINUTES = 60.0
MIN_SPEECH_S = 5 * 60
PAUSE_S = 0.45


def existing_files(paths: Paths) -> list[Path]:
    files = [file for path in each_path(paths) for file in audio_files(path)]
    for file in files:
        if not file.exists():
            raise EarmarkError(f"{file}: does not exist; check the path")
    return files


def speech_tape(speech: list[Path], folder: Path, limit_s: float, progress: Progress) -> Tape:
    if not speech:
        raise EarmarkError("there is no audio to train on; give files or folders of speech")
    return record_tape(speech, folder / "speech.pcm", progress, pause_s=PAUSE_S, least_s=MIN_SPEECH_S, limit_s=limit_s)


def noise_tape(noise: list[Path], folder: Path, limit_s: float, progress: Progress) -> Tape:
    return record_tape(noise, folder / "noise.pcm", progress, pause_s=0, least_s=1, limit_s=limit_s)


def _prepared(
    front: FrontEnd, speech: list[Path], noise: list[Path], folder: Path, limit_s: float, progress: Progress
) -> tuple[Tape, Excerpts]:
    tape, noises = speech_tape(speech, folder, limit_s, progress), None
    if noise:
        noises = Spectrogram(front, noise_tape(noise, folder, limit_s, progress), folder / "noise.spectra", progress)
    return tape, Excerpts(front, Spectrogram(front, tape, folder / "speech.spectra", progress), noises)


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


def train_base(
    audio: Paths,
    checkpoint: StrPath,
    *,
    noise: Paths = (),
    minutes: float = DEFAULT_MINUTES,
    teacher: str = DEFAULT_TEACHER,
    progress: Progress = quietly,
) -> Base:
    """Train an encoder for `minutes` in all, and fit the rest. Run again with the same `checkpoint` to resume."""
    if not 0 < minutes < math.inf:
        raise EarmarkError(f"{minutes} minutes is not a time budget; give a number above 0")
    speech_files, noise_files = existing_files(audio), existing_files(noise)
    # Only this path needs torch.
    from earmark.trainer.distil import SHAPE, distil
    from earmark.trainer.targets import project
    from earmark.trainer.teacher import teacher_frames

    folder, front, shape = Path(checkpoint), FrontEnd(), SHAPE
    _claim(folder, speech_files + noise_files, teacher)
    tape, excerpts = _prepared(front, speech_files, noise_files, folder, math.inf, progress)
    if not (folder / "targets.npy").exists():
        frames = teacher_frames(teacher, tape, folder / "teacher.f16", progress)
        with replacing(folder / "targets.npy") as file:
            np.save(file, project(frames, tape, shape.outputs, progress))
    layers = distil(shape, excerpts, np.load(folder / "targets.npy"), folder / "encoder.npz", 60 * minutes, progress)
    return build_base(
        shape, [StoredLayer(quantize(NUMPY, weight), bias) for weight, bias in layers], excerpts, progress
    )


def refit_base(audio: Paths, encoder: Base, *, noise: Paths = (), progress: Progress = quietly) -> Base:
    """Keep a base's encoder, and fit the GMM and the banks to other speech."""
    model = encoder.model
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        _, excerpts = _prepared(
            model.front, existing_files(audio), existing_files(noise), Path(folder), 8 * BANK_S, progress
        )
        return build_base(model.shape, model.layers, excerpts, progress)
