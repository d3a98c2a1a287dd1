"""Training the encoder: from corrupted speech, predict what the teacher made of the clean speech."""

import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.nn import functional

from earmark.device.encoder import STRIDE, EncoderShape, Layer, SeparableShape, encode
from earmark.device.errors import EarmarkError
from earmark.device.files import replacing
from earmark.device.ops import Array, Ops
from earmark.trainer.corruption import Severity, log_uniform
from earmark.trainer.excerpts import Excerpts
from earmark.trainer.progress import Progress

SHAPE = SeparableShape(
    stacked=4,
    channels=112,
    kernel=5,
    dilations=(1, 2, 4, 1, 2, 4),
    outputs=64,
    lag_frames=6,
    patch_filters=32,
    hidden=248,
)
SEVERITY = Severity(
    warp=(0.85, 1.2), snr_db=(4, 30), ripple_db=3.5, echo_share=0.4, echo_db=(-14, 6), decay_s=(0.2, 0.9)
)
BATCH = 24
"""Excerpts for each core, in each step."""
MOST_CORES = 8
EXCERPT_FRAMES = 160
UNSCORED_FRAMES = 12
PEAK_RATE = 2e-3
ERROR_WEIGHT, CONTRAST_WEIGHT, CONTRAST_SHARPNESS = 1.5, 0.5, 16
CONTRAST_EVERY = 5
CHECKPOINT_EVERY_S = 60
INPUT_SCALE = 0.25
"""Log-mels are about four times larger than a fresh layer expects."""


class TorchOps(Ops):
    """What `encode` needs, in the forms whose gradients are fastest on a CPU."""

    def concat(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        return torch.cat(tuple(arrays), axis)

    def relu(self, x: Array) -> Array:
        return torch.relu(x)

    def linear(self, x: Array, weight: Array, bias: Array) -> Array:
        return functional.linear(x, weight.T.to(x.dtype), bias.to(x.dtype))

    def take(self, x: Array, indices: Array, axis: int = 0) -> Array:
        return x.index_select(axis, torch.from_numpy(indices).flatten()).unflatten(axis, indices.shape)

    def filter_channels(self, x: Array, taps: Array, dilation: int) -> Array:
        """Folded into an image `dilation` wide, time needs no dilated convolution, which is many times slower."""
        batch, _, channels = x.shape
        image = x.reshape(batch, -1, dilation, channels).permute(0, 3, 1, 2)
        filtered = functional.conv2d(image, taps.T.to(x.dtype)[:, None, :, None], groups=channels)
        return filtered.permute(0, 2, 3, 1).reshape(batch, -1, channels)


class Student:
    """The encoder's weights and optimisers, and how long they have trained."""

    def __init__(self, shape: EncoderShape, bands: int) -> None:
        torch.manual_seed(0)
        self.shape, self.bands = shape, bands
        linears = [torch.nn.Linear(*size) for size in shape.weight_shapes(bands)]
        self.linears = torch.nn.ModuleList(linears)
        self.parameters = list(self.linears.parameters())
        taps = [one for one in linears if one.in_features == shape.kernel]
        for one in taps:
            torch.nn.init.normal_(one.weight, std=shape.kernel**-0.5)
            torch.nn.init.zeros_(one.bias)
        matrices = [one.weight for one in linears if one not in taps]
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Muon(matrices, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW([p for p in self.parameters if all(p is not one for one in matrices)], weight_decay=0),
        ]
        self.steps, self.trained_s = 0, 0.0

    def layers(self) -> list[Layer]:
        first, *rest = (Layer(one.weight.T, one.bias) for one in self.linears)
        return [Layer(first.weight * INPUT_SCALE, first.bias), *rest]

    def arrays(self) -> list[Layer]:
        return [Layer(*(np.array(part.detach().numpy(), order="C") for part in layer)) for layer in self.layers()]

    def predict(self, log_mel: Array) -> Array:
        state = [torch.from_numpy(past).bfloat16() for past in self.shape.blank_state(self.bands, len(log_mel))]
        return encode(TorchOps(), self.shape, self.layers(), state, torch.from_numpy(log_mel).bfloat16())[1].float()

    def gradients(self, loss: Array) -> Sequence[Array]:
        return torch.autograd.grad(loss, self.parameters, materialize_grads=True)

    def learn(self, gradients: Sequence[Sequence[Array]], rate: float) -> None:
        """One step, from the gradients of several batches."""
        for parameter, own in zip(self.parameters, zip(*gradients, strict=True), strict=True):
            parameter.grad = torch.stack(own).mean(0)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        self.steps += 1

    def save(self, path: Path) -> None:
        """As plain arrays: torch's own format is a pickle."""
        arrays: dict[str, Array] = {"clock": np.array([self.steps, self.trained_s])}
        for name, parameter in self.linears.named_parameters():
            arrays[name] = parameter.detach().numpy()
            for optimiser in self.optimisers:
                arrays |= {f"{name}/{key}": kept.numpy() for key, kept in optimiser.state.get(parameter, {}).items()}
        with replacing(path) as file:
            np.savez(file, **arrays)

    def restore(self, path: Path) -> None:
        with np.load(path) as saved:
            if any(name not in saved or saved[name].shape != p.shape for name, p in self.linears.named_parameters()):
                raise EarmarkError(f"{path}: holds an encoder of another shape; delete it, and the rest will be reused")
            self.steps, self.trained_s = int(saved["clock"][0]), float(saved["clock"][1])
            for name, parameter in self.linears.named_parameters():
                parameter.data = torch.from_numpy(saved[name])
                optimiser = next(o for o in self.optimisers if any(p is parameter for p in o.param_groups[0]["params"]))
                optimiser.state[parameter] = {
                    key.partition("/")[2]: torch.from_numpy(saved[key]) for key in saved if key.startswith(f"{name}/")
                }


def _batch(excerpts: Excerpts, targets: Array, lag_frames: int, seed: int) -> tuple[Array, Array]:
    random = np.random.default_rng(seed)
    tempo = log_uniform(random, SEVERITY.tempo, BATCH)[:, None]
    starts = random.integers(len(targets) * STRIDE, size=(BATCH, 1))
    hops = starts + tempo * np.arange(EXCERPT_FRAMES * STRIDE)
    described = (starts + tempo * (np.arange(EXCERPT_FRAMES) + 1 - lag_frames) * STRIDE) / STRIDE
    wanted = targets.take(np.rint(described).astype(int), 0, mode="wrap")
    log_mel = excerpts.log_mel(random, SEVERITY, np.rint(hops).astype(int) % (len(targets) * STRIDE))
    return log_mel, torch.from_numpy(wanted).float()


def _loss(predicted: Array, wanted: Array) -> Array:
    """Be near the target, and rank the batch's targets as it does: the same sound in another voice is no rival."""
    predicted, wanted = predicted[:, UNSCORED_FRAMES:], wanted[:, UNSCORED_FRAMES:]
    ours, theirs = (functional.normalize(x, dim=-1) for x in (predicted, wanted))
    near = 1 - (ours * theirs).sum(-1).mean() + ERROR_WEIGHT * functional.mse_loss(predicted, wanted)
    ours, theirs = (x[:, ::CONTRAST_EVERY].flatten(0, 1).bfloat16() for x in (ours, theirs))
    our_likeness, their_likeness = (CONTRAST_SHARPNESS * (x @ theirs.T).float() for x in (ours, theirs))
    return near + CONTRAST_WEIGHT * functional.cross_entropy(our_likeness, their_likeness.softmax(1))


@contextmanager
def _batch_threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """These layers are too small to share out, so each core works on a batch of its own."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1), ThreadPoolExecutor(count) as pool:
            yield pool
    finally:
        torch.set_num_threads(before)


def distil(
    shape: EncoderShape, excerpts: Excerpts, targets: Array, checkpoint: Path, budget_s: float, progress: Progress
) -> list[Layer]:
    """Train until `budget_s` is spent, counting what the checkpoint has already had."""
    student, cores = Student(shape, excerpts.front.bands), min(torch.get_num_threads(), MOST_CORES)
    if checkpoint.exists():
        student.restore(checkpoint)

    def study(core: int) -> tuple[float, Sequence[Array]]:
        log_mel, wanted = _batch(excerpts, targets, shape.lag_frames, student.steps * MOST_CORES + core)
        loss = _loss(student.predict(log_mel), wanted)
        return loss.item(), student.gradients(loss)

    began, saved_s, smoothed = time.monotonic() - student.trained_s, student.trained_s, math.nan
    with _batch_threads(cores) as pool:
        while student.trained_s < budget_s:
            losses, gradients = zip(*pool.map(study, range(cores)), strict=True)
            student.learn(gradients, PEAK_RATE * min((student.steps + 1) / 100, 1 - student.trained_s / budget_s))
            smoothed = losses[0] if math.isnan(smoothed) else 0.99 * smoothed + 0.01 * losses[0]
            student.trained_s = time.monotonic() - began
            progress("training the encoder", min(student.trained_s / budget_s, 1), f"loss {smoothed:.3f}")
            if student.trained_s >= min(saved_s + CHECKPOINT_EVERY_S, budget_s):
                student.save(checkpoint)
                saved_s = student.trained_s
    return student.arrays()
