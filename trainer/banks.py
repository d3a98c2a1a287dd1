"""Everything in a base model after the encoder: the GMM, the negative bank, calibration speech and noise."""

from collections.abc import Sequence

import numpy as np
from sklearn.mixture import GaussianMixture

from earmark.device.encoder import FRAME_S, STRIDE, EncoderShape, encode
from earmark.device.int8 import quantize
from earmark.device.model import Model, StoredLayer
from earmark.device.ops import NUMPY, Array
from earmark.trainer.base import NOISE_HOPS, Base
from earmark.trainer.corruption import Severity
from earmark.trainer.excerpts import Excerpts
from earmark.trainer.progress import Progress

BANK_S = 28 * 60
EXCERPT_FRAMES = 200
COMPONENTS = 256
MIXTURE_FRAMES = 80_000
TEMPERATURE = 8.0
"""A GMM takes correlated dimensions for independent evidence, so its raw posteriors are far too sure."""
NOISE_CLIPS = 32
EVERYDAY = Severity(warp=(0.9, 1.15), snr_db=(10, 30), gain_db=(-20, 6), clean_share=0.3, echo_share=0.15)


def fit_mixture(frames: Array) -> GaussianMixture:
    random = np.random.default_rng(0)
    sample = frames[random.permutation(len(frames))[:MIXTURE_FRAMES]].astype(np.float64)
    # The floor on the variances keeps silence from collapsing into spikes.
    return GaussianMixture(COMPONENTS, covariance_type="spherical", reg_covar=1e-3, tol=0.02, random_state=0).fit(
        sample
    )


def mixture_layer(mixture: GaussianMixture, temperature: float) -> StoredLayer:
    """The log-densities on the unit sphere, where |x - mean|^2 = 1 - 2 x.mean + |mean|^2 is linear in x."""
    means, variances = mixture.means_, mixture.covariances_
    bias = np.log(mixture.weights_) - (means.shape[1] * np.log(variances) + (1 + (means**2).sum(1)) / variances) / 2
    weight = means.T / variances
    return StoredLayer(quantize(NUMPY, (weight / temperature).astype("f4")), (bias / temperature).astype("f4"))


def build_base(shape: EncoderShape, encoder: Sequence[StoredLayer], excerpts: Excerpts, progress: Progress) -> Base:
    random, front = np.random.default_rng(0), excerpts.front
    layers = [layer.unpacked(NUMPY) for layer in encoder]
    hops = EXCERPT_FRAMES * STRIDE
    starts = hops * random.permutation(len(excerpts.speech) // hops)[: 2 * round(BANK_S / FRAME_S / EXCERPT_FRAMES)]
    pieces = []
    for start in starts:
        log_mel = excerpts.log_mel(random, EVERYDAY, start + np.arange(-shape.memory_frames * STRIDE, hops)[None])
        frames = encode(NUMPY, shape, layers, shape.blank_state(front.bands), log_mel[0])[1]
        pieces.append(NUMPY.unit_length(frames[-EXCERPT_FRAMES:]))
        progress("encoding the banks", len(pieces) / len(starts))
    progress("fitting the GMM", 0)
    model = Model(front, shape, tuple(encoder), mixture_layer(fit_mixture(np.concatenate(pieces)), TEMPERATURE))
    progress("fitting the GMM", 1)
    noise = excerpts.noise(random, NOISE_CLIPS, NOISE_HOPS) + np.float32(1e-12)
    log_noise = np.log(noise / noise.mean((1, 2), keepdims=True) + np.float32(1e-5)).reshape(-1, front.bands)
    bank, calibration = (quantize(NUMPY, np.concatenate(pieces[half::2])) for half in range(2))
    return Base(model, bank, calibration, quantize(NUMPY, log_noise))
