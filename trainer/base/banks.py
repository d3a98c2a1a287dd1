"""Everything in a base model after the encoder: the GMM, the negative bank, calibration speech and noise."""

from collections.abc import Sequence

import numpy as np
from sklearn.mixture import GaussianMixture

from earmark.device.encoders.network import FRAME_S, STRIDE, EncoderShape, encode
from earmark.device.formats.int8 import quantize
from earmark.device.methods.aligned.model import AlignedModel, StoredLayer
from earmark.device.stages.features import HOP_SAMPLES
from earmark.device.stages.ops import NUMPY, Array
from earmark.trainer.aligned.voice.corruption import Severity
from earmark.trainer.base.base_file import NOISE_HOPS, Base
from earmark.trainer.base.scenes import Home, SceneMixer
from earmark.trainer.progress import Progress

BANK_S = 28 * 60
SCENE_FRAMES, SCENES_AT_ONCE = 200, 4
COMPONENTS = 256
MIXTURE_FRAMES = 80_000
TEMPERATURE = 8.0
"""A GMM takes correlated dimensions for independent evidence, so its raw posteriors are far too sure."""
NOISE_CLIPS = 32
EVERYDAY = Home(
    Severity(warp=(0.9, 1.15), tempo=(0.85, 1.2), gain_db=(-20, 6)),
    room_share=0.35,
    talker_share=0.1,
    noise_share=0.5,
    snr_db=(8, 28),
)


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


def build_base(shape: EncoderShape, encoder: Sequence[StoredLayer], mixer: SceneMixer, progress: Progress) -> Base:
    random, front = np.random.default_rng(0), mixer.front
    layers = [layer.unpacked(NUMPY) for layer in encoder]
    places = random.permutation(mixer.frame_count // SCENE_FRAMES)
    starts, pieces = SCENE_FRAMES * places[: 2 * round(BANK_S / FRAME_S / SCENE_FRAMES)], []
    for some in np.array_split(starts, -(-len(starts) // SCENES_AT_ONCE)):
        log_mel = mixer.scenes(random, EVERYDAY, some, shape.memory_frames + SCENE_FRAMES).log_mel
        frames = encode(NUMPY, shape, layers, shape.blank_state(front.bands, len(some)), log_mel)[1]
        pieces.extend(NUMPY.unit_length(frames[:, -SCENE_FRAMES:]))
        progress("encoding the banks", len(pieces) / len(starts))
    progress("fitting the GMM", 0)
    model = AlignedModel(front, shape, tuple(encoder), mixture_layer(fit_mixture(np.concatenate(pieces)), TEMPERATURE))
    progress("fitting the GMM", 1)
    clips = mixer.noise(random, NOISE_CLIPS, NOISE_HOPS // STRIDE + 8)
    noise = mixer.power(clips, HOP_SAMPLES, NOISE_HOPS) @ front.filters + np.float32(1e-12)
    log_noise = np.log(noise / noise.mean((1, 2), keepdims=True) + np.float32(1e-5)).reshape(-1, front.bands)
    bank, calibration = (quantize(NUMPY, np.concatenate(pieces[half::2])) for half in range(2))
    return Base(model, bank, calibration, quantize(NUMPY, log_noise))
