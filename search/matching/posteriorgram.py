"""The published method: posteriors of a GMM fitted to the archive's own MFCCs, under segmental DTW.

Iqbal, Zahid and Raza, "An unsupervised spoken term detection system for Urdu". The floor, the smoothing and the
distances are those of Mandal, Kumar and Mitra's survey.
"""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from earmark.audio.decoding import Samples
from earmark.device.encoders.network import Layer
from earmark.device.formats.container import Container, Header, StoredArrays
from earmark.device.formats.files import StrPath
from earmark.device.formats.int8 import Int8
from earmark.device.stages import mfcc
from earmark.device.stages.features import HOP_SAMPLES, SAMPLE_RATE
from earmark.device.stages.ops import NUMPY, Array
from earmark.search.matching.search_method import SearchMethod
from earmark.search.matching.warping import Segmental
from earmark.trainer.aligned.negatives import padded
from earmark.trainer.enrol.calibration import calibrate

NAME = "posteriorgram"
DISTANCES = ("inner-product", "cosine", "bhattacharyya")
FRAME_S = HOP_SAMPLES / SAMPLE_RATE
COMPONENTS, REACH_FRAMES = 45, 6
FLOOR, SMOOTHING = 1e-4, 1e-2
STEPS = np.array([0.25, *[1] * (mfcc.COEFFICIENTS - 1)], np.float32)
"""Of the stored MFCCs, the first of which is the log energy."""
SPEECH_WITHIN_DB, QUIETEST_LOG_ENERGY = 35, 8
MIN_FIT_FRAMES, FIT_FRAMES = 4 * COMPONENTS, 50_000
SPEECH_FRAMES = 180_000
"""Half an hour: as much as a base has for counting false alarms."""
SCRAP_FRAMES, SHUFFLE_FRAMES = 15, 1000
SHUFFLE_SHIFT = 0.75
"""log10 of how many times more false alarms real speech gives than shuffled speech, near the default cut."""
MIXTURE_FILE = Container(b"EARMARKM", "index's GMM", "run `earmark index` again")


def audible(stored: Array) -> Array:
    energy = stored[:, 0] * STEPS[0]
    return np.flatnonzero(
        energy > max(np.quantile(energy, 0.99) - SPEECH_WITHIN_DB * np.log(10) / 10, QUIETEST_LOG_ENERGY)
    )


@dataclass(frozen=True, eq=False)
class Posteriorgrams:
    mixture: Layer
    """The log-densities of a diagonal GMM, which are linear in the stored MFCCs and their squares."""
    distance: str
    frame_s, warp = FRAME_S, Segmental(REACH_FRAMES)

    def searched(self, stored: Array) -> Array:
        return audible(stored)

    def frames(self, stored: Array) -> Array:
        values = stored.astype(np.float32)
        # Components run down the columns, where NumPy sums them fastest.
        densities = self.mixture.weight.T @ np.hstack((values, values * values)).T + self.mixture.bias[:, None]
        # Far below the floor, exp() would only spend time on denormal numbers.
        odds = np.exp(np.maximum(densities - densities.max(0), -30))
        odds *= odds >= FLOOR * odds.sum(0)
        return (odds * ((1 - SMOOTHING) / odds.sum(0)) + SMOOTHING / COMPONENTS).T

    def similarity(self, rows: Array, frames: Array) -> Array:
        if self.distance == "cosine":
            rows, frames = NUMPY.unit_length(rows), NUMPY.unit_length(frames)
        elif self.distance == "bhattacharyya":
            rows, frames = np.sqrt(rows), np.sqrt(frames)
        products = rows @ frames.T
        return np.log(np.minimum(products, 1, out=products), out=products)

    def average(self, aligned: Array) -> Array:
        return aligned.mean(0)


def encode(pieces: Iterable[Samples]) -> Iterator[Array]:
    past = mfcc.FRAMING.silence()
    for piece in pieces:
        past, coefficients = mfcc.cepstra(NUMPY, past, padded(piece))
        yield np.rint(coefficients / STEPS).clip(-127, 127).astype(np.int8)


def _shuffled(speech: Array) -> Array:
    """The archive's voices without its words: scraps shorter than a syllable, each drawn from near the last."""
    random, count = np.random.default_rng(0), SPEECH_FRAMES // SCRAP_FRAMES
    starts = np.linspace(0, len(speech), count).astype(int) + random.integers(SHUFFLE_FRAMES, size=count)
    return speech.take((starts[:, None] + np.arange(SCRAP_FRAMES)).ravel(), 0, mode="wrap")


def _calibrated(margins: Array, hours: float, _rows: int) -> Array:
    return calibrate(NUMPY, margins, hours) - np.array([[0], [SHUFFLE_SHIFT]], np.float32)


def fit(speech: Array, path: StrPath) -> None:
    """Save what `method` needs, given stored frames of the archive's speech."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    sample = speech[:: -(-len(speech) // FIT_FRAMES)].astype(np.float64)
    # A variance is at least one step of the stored values.
    mixture = GaussianMixture(COMPONENTS, covariance_type="diag", reg_covar=1, tol=5e-3, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(sample)
    means, variances = mixture.means_, mixture.covariances_
    weight = np.hstack((means / variances, -0.5 / variances)).T
    bias = np.log(mixture.weights_) - (np.log(variances) + means**2 / variances).sum(1) / 2
    tables = {"weight": weight.astype("f4"), "bias": bias.astype("f4"), "speech": Int8(_shuffled(speech), STEPS)}
    MIXTURE_FILE.write(path, {}, tables)


def method(path: StrPath, distance: str = DISTANCES[0]) -> SearchMethod:
    def build(header: Header, arrays: StoredArrays) -> SearchMethod:
        mixture = Layer(arrays.floats("weight", 2 * mfcc.COEFFICIENTS, COMPONENTS), arrays.floats("bias", COMPONENTS))
        speech = arrays.int8("speech", SPEECH_FRAMES, mfcc.COEFFICIENTS).values
        return SearchMethod(
            Posteriorgrams(mixture, distance), encode, speech, _calibrated, None, None, passes=1, edge_frames=0
        )

    return MIXTURE_FILE.read(path, build)
