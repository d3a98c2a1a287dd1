"""Making a histogram base from unlabelled speech."""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from earmark.audio.decoding import PIECE_S, Samples
from earmark.audio.mixing import noise_gain
from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import Paths
from earmark.device.formats.int8 import quantize
from earmark.device.methods.histogram.model import HistogramModel
from earmark.device.stages.features import HOP_SAMPLES, SAMPLE_RATE
from earmark.device.stages.ops import NUMPY, Array
from earmark.trainer.base.corpus import LOUDEST_RMS, Corpus
from earmark.trainer.base.training import existing_files, noise_corpus, speech_corpus
from earmark.trainer.enrol.calibration import MIN_PEAKS
from earmark.trainer.histogram.base import HistogramBase
from earmark.trainer.histogram.labels import feature_stream, hear
from earmark.trainer.progress import Progress, quietly

COMPONENTS = 500
SPEECH_S = 90 * 60
BANK_SHARE = 1 / 3
MIXTURE_FRAMES, MIXTURE_STEPS = 120_000, 40
SNR_DB = (10, 30)
"""Of the loudest speech against the mean of the noise."""
ROOM_NOISE_DB = (-75, -45)
"""A corpus's pauses are digital silence, which no microphone gives. Each part gets hiss at a level in this range."""


def _parts(corpus: Corpus) -> Iterator[Samples]:
    random = np.random.default_rng(0)
    for start in range(0, len(corpus), PIECE_S * SAMPLE_RATE):
        samples = corpus[start : start + PIECE_S * SAMPLE_RATE] / np.float32(32768)
        hiss: Array = random.standard_normal(len(samples), np.float32)
        yield samples + hiss * 10 ** (random.uniform(*ROOM_NOISE_DB) / 20)


def _in_noise(corpus: Corpus, noise: Corpus) -> Iterator[Samples]:
    """Every other part has noise in it. Without that, a noisy room gives many times the false alarms asked for."""
    random = np.random.default_rng(1)
    for number, samples in enumerate(_parts(corpus)):
        layers = random.integers(len(noise), size=(random.integers(1, 4), 1)) + np.arange(len(samples))
        added = noise.take(layers, mode="wrap").sum(0, np.float32)
        level = noise_gain(LOUDEST_RMS**2, (added.std() + 1) ** 2, random.uniform(*SNR_DB))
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
        corpus = speech_corpus(files, Path(folder), SPEECH_S, progress)
        every, split = -(-len(corpus) // HOP_SAMPLES // MIXTURE_FRAMES), round(len(corpus) * BANK_SHARE)
        rows = np.concatenate([rows[::every].astype(np.float64) for rows, _ in feature_stream(_parts(corpus))])
        model = stored(fit_mixture(rows, COMPONENTS, progress))
        noises = noise_corpus(noise_files, Path(folder), SPEECH_S, progress) if noise_files else corpus
        bank, calibration = (hear(model, _in_noise(part, noises)) for part in (corpus[:split], corpus[split:]))
    if len(calibration.pieces) < MIN_PEAKS or not len(bank.pieces):
        raise EarmarkError(
            f"{files[0]} and the rest: hold too few sentences to calibrate on; give 15 minutes of speech"
        )
    return HistogramBase(model, bank, calibration)
