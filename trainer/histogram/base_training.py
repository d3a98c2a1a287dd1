"""Making a histogram base from unlabelled speech."""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.features import HOP_SAMPLES, SAMPLE_RATE
from earmark.device.files import Paths
from earmark.device.histogram.model import HistogramModel
from earmark.device.int8 import quantize
from earmark.device.ops import NUMPY, Array
from earmark.trainer.base_training import existing_files, noise_tape, speech_tape
from earmark.trainer.calibration import MIN_PEAKS
from earmark.trainer.decoding import PIECE_S, Samples
from earmark.trainer.histogram.base import HistogramBase
from earmark.trainer.histogram.labels import feature_stream, hear
from earmark.trainer.progress import Progress, quietly
from earmark.trainer.tape import LOUDEST_RMS, Tape

COMPONENTS = 500
SPEECH_S = 90 * 60
BANK_SHARE = 1 / 3
MIXTURE_FRAMES, MIXTURE_STEPS = 120_000, 40
SNR_DB = (10, 30)
"""Of the loudest speech against the mean of the noise."""
ROOM_NOISE_DB = (-75, -45)
"""A tape's pauses are digital silence, which no microphone gives. Each part gets hiss at a level in this range."""


def _parts(tape: Tape) -> Iterator[Samples]:
    random = np.random.default_rng(0)
    for start in range(0, len(tape), PIECE_S * SAMPLE_RATE):
        samples = tape[start : start + PIECE_S * SAMPLE_RATE] / np.float32(32768)
        hiss: Array = random.standard_normal(len(samples), np.float32)
        yield samples + hiss * 10 ** (random.uniform(*ROOM_NOISE_DB) / 20)


def _in_noise(tape: Tape, noise: Tape) -> Iterator[Samples]:
    """Every other part has noise in it. Without that, a noisy room gives many times the false alarms asked for."""
    random = np.random.default_rng(1)
    for number, samples in enumerate(_parts(tape)):
        layers = random.integers(len(noise), size=(random.integers(1, 4), 1)) + np.arange(len(samples))
        added = noise.take(layers, mode="wrap").sum(0, np.float32)
        level = LOUDEST_RMS * 10 ** (-random.uniform(*SNR_DB) / 20) / (added.std() + 1)
        yield samples + added * np.float32(level * (number % 2))


def fit_mixture(rows: Array, components: int, progress: Progress) -> GaussianMixture:
    """The features' scales differ tenfold, so the fit starts from random rows and not from k-means."""
    start = {"init_params": "random_from_data", "precisions_init": np.tile(1 / rows.var(0), (components, 1))}
    mixture = GaussianMixture(
        components, covariance_type="diag", reg_covar=1e-3, max_iter=4, warm_start=True, random_state=0, **start
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for done in range(0, MIXTURE_STEPS, mixture.max_iter):
            progress("fitting the GMM", done / MIXTURE_STEPS)
            mixture.fit(rows)
    progress("fitting the GMM", 1)
    return mixture


def stored(mixture: GaussianMixture) -> HistogramModel:
    means, log_deviations = (
        quantize(NUMPY, x.astype("f4")) for x in (mixture.means_, np.log(mixture.covariances_) / 2)
    )
    return HistogramModel(means, log_deviations, np.log(mixture.weights_).astype("f4"))


@checked
def train_histogram_base(audio: Paths, *, noise: Paths = (), progress: Progress = quietly) -> HistogramBase:
    """Fit the GMM to at most 90 minutes of the speech. A third of that becomes the bank, and the rest calibrates.

    Those two are partly in `noise`, or else in babble made of the speech.
    """
    files, noise_files = existing_files(audio), existing_files(noise)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        tape = speech_tape(files, Path(folder), SPEECH_S, progress)
        every, split = -(-len(tape) // HOP_SAMPLES // MIXTURE_FRAMES), round(len(tape) * BANK_SHARE)
        rows = np.concatenate([rows[::every].astype(np.float64) for rows, _ in feature_stream(_parts(tape))])
        model = stored(fit_mixture(rows, COMPONENTS, progress))
        noises = noise_tape(noise_files, Path(folder), SPEECH_S, progress) if noise_files else tape
        bank, calibration = (hear(model, _in_noise(part, noises)) for part in (tape[:split], tape[split:]))
    if len(calibration.pieces) < MIN_PEAKS or not len(bank.pieces):
        raise EarmarkError(
            f"{files[0]} and the rest: hold too few sentences to calibrate on; give 15 minutes of speech"
        )
    return HistogramBase(model, bank, calibration)
