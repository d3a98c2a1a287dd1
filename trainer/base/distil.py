"""Training the encoder: from corrupted speech, predict what the teacher made of the clean speech."""

import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.nn import functional

from earmark.device.encoders.network import EncoderShape, Layer, encode
from earmark.device.encoders.separable import SeparableShape
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import replacing
from earmark.device.stages.ops import Array, Ops
from earmark.trainer.aligned.voice.corruption import Severity
from earmark.trainer.base.scenes import SILENCE, Home, SceneMixer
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
TRAINING = Home(
    Severity(warp=(0.85, 1.2), tempo=(0.68, 1.3), ripple_db=2, telephone_share=0.12),
    room_share=0.6,
    talker_share=0.4,
    noise_share=0.55,
    snr_db=(3, 28),
    late_share=0.4,
    fault_share=0.04,
)
BATCH = 24
"""Scenes in a step. Each core takes a step of its own, and their gradients are averaged."""
MOST_CORES = 8
SCENE_FRAMES = 160
UNSCORED_FRAMES = 12
PEAK_RATE = 1.5e-3
WARMING_STEPS, COOLING_SHARE = 100, 0.3
"""The rate is level between the two, so a run can be resumed with a larger budget."""
ERROR_WEIGHT, CONTRAST_WEIGHT, CONTRAST_SHARPNESS = 1.5, 0.5, 16
CONTRAST_EVERY = 5
CHECKPOINT_EVERY_S = 60
INPUT_SCALE = 0.25
"""Log-mels are about four times larger than a fresh layer expects."""


class Budget(NamedTuple):
    """Training ends at whichever comes first. A number of steps gives the same encoder every time."""

    steps: float
    seconds: float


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

    def adopt(self, layers: Sequence[Layer]) -> None:
        for number, (own, given) in enumerate(zip(self.linears, layers, strict=True)):
            own.weight.data = torch.tensor(given.weight.T.copy()) / (1 if number else INPUT_SCALE)
            own.bias.data = torch.tensor(given.bias)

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
        self.steps += len(gradients)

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


def _loss(predicted: Array, wanted: Array, lag_frames: int) -> Array:
    """Be near the target, and rank the batch's targets as it does: the same sound in another voice is no rival."""
    predicted, wanted = predicted[:, UNSCORED_FRAMES:], wanted[:, UNSCORED_FRAMES - lag_frames : -lag_frames]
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
    student: Student, mixer: SceneMixer, targets: Array, checkpoint: Path, budget: Budget, progress: Progress
) -> list[Layer]:
    """Train until the budget is spent, counting what the checkpoint has already had."""
    cores = min(torch.get_num_threads(), MOST_CORES)
    if checkpoint.exists():
        student.restore(checkpoint)
    targets = np.asarray(targets)
    silence = targets[mixer.pauses[:10_000]].mean(0, np.float32)

    def study(core: int) -> tuple[float, Sequence[Array]]:
        random = np.random.default_rng(student.steps + core)
        log_mel, spoken = mixer.scenes(random, TRAINING, random.integers(len(targets), size=BATCH), SCENE_FRAMES)
        wanted = np.where(spoken[..., None] == SILENCE, silence, targets[spoken])
        loss = _loss(student.predict(log_mel), torch.from_numpy(wanted), student.shape.lag_frames)
        return loss.item(), student.gradients(loss)

    def spent() -> float:
        return min(max(student.steps / budget.steps, student.trained_s / budget.seconds), 1)

    began, saved_s, smoothed = time.monotonic() - student.trained_s, student.trained_s, math.nan
    with _batch_threads(cores) as pool:
        while spent() < 1:
            losses, gradients = zip(*pool.map(study, range(cores)), strict=True)
            rate = PEAK_RATE * min((student.steps + 1) / WARMING_STEPS, 1, (1 - spent()) / COOLING_SHARE)
            student.learn(gradients, rate)
            smoothed = losses[0] if math.isnan(smoothed) else 0.99 * smoothed + 0.01 * losses[0]
            student.trained_s = time.monotonic() - began
            progress("training the encoder", spent(), f"loss {smoothed:.3f}")
            if student.trained_s >= saved_s + CHECKPOINT_EVERY_S or spent() == 1:
                student.save(checkpoint)
                saved_s = student.trained_s
    return student.arrays()
