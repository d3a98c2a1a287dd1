"""Training the encoder: from speech in a home, predict what the teacher made of the clean, dry voice."""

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

from earmark.device.encoders.clarity import ClarityShape, clarity
from earmark.device.encoders.network import Layer
from earmark.device.stages.features import FrontEnd
from earmark.device.stages.ops import Array
from earmark.trainer.aligned.voice.corruption import Severity
from earmark.trainer.base.scenes import SILENCE, Home, SceneMixer
from earmark.trainer.base.student import DEVICE, FAST_FLOAT, Student, on_device
from earmark.trainer.progress import Progress

FRONT = FrontEnd(window_samples=512, bands=64)
SHAPE = ClarityShape(
    stacked=4,
    channels=112,
    kernel=5,
    dilations=(1, 2, 4, 8, 1, 2, 4, 8),
    outputs=64,
    lag_frames=6,
    patch_filters=32,
    hidden=208,
    sound_outputs=63,
)
TRAINING = Home(
    Severity(warp=(0.85, 1.2), tempo=(0.68, 1.4), ripple_db=2, telephone_share=0.12),
    room_share=0.6,
    talker_share=0.5,
    noise_share=0.5,
    snr_db=(3, 28),
    late_share=0.3,
    leaving_share=0.15,
    run_on_share=0.3,
    fault_share=0.07,
)
COMPARED_SCENES = 16
BATCH, PEAK_RATE = (512, 4e-3) if DEVICE.type == "cuda" else (COMPARED_SCENES, 1.5e-3)
"""Scenes in a step, and how far it goes. On a CPU, the cores' steps are averaged."""
MOST_CORES = 8
SCENE_FRAMES = 256
UNSCORED_FRAMES = 16
WARMING_STEPS, COOLING_SHARE = 100, 0.3
"""The rate is level between the two, so a run can be resumed with a larger budget."""
ERROR_WEIGHT, CONTRAST_WEIGHT, CONTRAST_SHARPNESS = 1.5, 0.5, 16
CONTRAST_EVERY = 5
CLARITY_WEIGHT = 1.0
CHECKPOINT_EVERY_S = 60


class Budget(NamedTuple):
    """Training ends at whichever comes first. A number of steps gives the same encoder every time."""

    steps: float
    seconds: float


def _loss(predicted: Array, wanted: Array, clear: Array, lag_frames: int) -> Array:
    """Be near the target, and rank other scenes' targets as it does: the same sound in another voice is no rival."""
    wanted = wanted[:, UNSCORED_FRAMES - lag_frames : -lag_frames]
    predicted, last = predicted[:, UNSCORED_FRAMES:, :-1], predicted[:, UNSCORED_FRAMES:, -1]
    ours, theirs = (functional.normalize(x, dim=-1) for x in (predicted, wanted))
    near = 1 - (ours * theirs).sum(-1).mean() + ERROR_WEIGHT * functional.mse_loss(predicted, wanted)
    near += CLARITY_WEIGHT * (clarity(last / predicted.detach().norm(dim=-1)) - clear).square().mean()
    ours, theirs = (
        functional.pad(x[:, ::CONTRAST_EVERY], (0, 1)).unflatten(0, (-1, COMPARED_SCENES)).flatten(1, 2).to(FAST_FLOAT)
        for x in (ours, theirs)
    )
    our_likeness, their_likeness = (CONTRAST_SHARPNESS * (x @ theirs.mT).flatten(0, 1).float() for x in (ours, theirs))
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
    cores = 1 if DEVICE.type == "cuda" else min(torch.get_num_threads(), MOST_CORES)
    if checkpoint.exists():
        student.restore(checkpoint)
    silence, targets = on_device(targets[mixer.pauses[:10_000]].mean(0, np.float32)), on_device(targets)

    def study(core: int) -> tuple[Array, Sequence[Array]]:
        random = np.random.default_rng(student.steps + core)
        starts = random.integers(len(targets), size=BATCH)
        log_mel, spoken, clear = mixer.scenes(random, TRAINING, starts, SCENE_FRAMES)
        wanted = torch.where(spoken[..., None] == SILENCE, silence, targets[spoken])
        loss = _loss(student.predict(log_mel), wanted, clear, student.shape.lag_frames)
        return loss.detach(), student.gradients(loss)

    def spent() -> float:
        return min(max(student.steps / budget.steps, student.trained_s / budget.seconds), 1)

    began, saved_s, smoothed = time.monotonic() - student.trained_s, student.trained_s, math.nan
    with _batch_threads(cores) as pool:
        while spent() < 1:
            losses, gradients = zip(*pool.map(study, range(cores)), strict=True)
            rate = PEAK_RATE * min((student.steps + 1) / WARMING_STEPS, 1, (1 - spent()) / COOLING_SHARE)
            student.learn(gradients, rate)
            smoothed = losses[0].item() if math.isnan(smoothed) else 0.99 * smoothed + 0.01 * losses[0].item()
            student.trained_s = time.monotonic() - began
            progress("training the encoder", spent(), f"loss {smoothed:.3f}")
            if student.trained_s >= saved_s + CHECKPOINT_EVERY_S or spent() == 1:
                student.save(checkpoint)
                saved_s = student.trained_s
    return student.arrays()
