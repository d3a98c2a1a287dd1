"""From several channels to the one that is listened to."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.stages.ops import Array

MAX_CHANNELS = 32
OPPOSED = -0.4
"""A channel whose correlation with the loudest is below this has its wires swapped."""
chosen_channel = ContextVar[int | None]("channel", default=None)


@checked
@contextmanager
def only_channel(number: int | None) -> Iterator[None]:
    """Within the block, audio with several channels is heard through this one alone, counted from 1."""
    if number is not None and not 1 <= number <= MAX_CHANNELS:
        raise EarmarkError(f"there is no channel {number}; channels count from 1 to {MAX_CHANNELS}")
    with chosen_channel.set(number):
        yield


def check_channels(count: int, chosen: int | None, what: object) -> None:
    """Mono audio is heard whichever channel is chosen, so that it can be given beside an array's recordings."""
    if not 1 <= count <= MAX_CHANNELS:
        raise EarmarkError(f"{what}: {count} channels are not supported; use 1 to {MAX_CHANNELS}")
    if chosen and 1 < count < chosen:
        raise EarmarkError(f"{what}: has {count} channels, and so no channel {chosen}; choose from 1 to {count}")


def mixed_down(frames: Array, chosen: int | None) -> Array:
    """A fraction of a second, [samples, channels], as the chosen channel or else the mean of those that are live.

    Channels in opposite phase are turned over first, so that nothing cancels.
    """
    if chosen or frames.shape[1] == 1:
        return frames[:, min(chosen or 1, frames.shape[1]) - 1]
    sums = np.ones(len(frames), np.float32) @ frames
    products = frames.T @ frames - np.outer(sums, sums) / max(len(frames), 1)
    energies = np.maximum(products.diagonal(), 0)
    loudest, live = energies.argmax(), energies >= 1e-9 * energies.max()
    signs = np.where(products[loudest] < OPPOSED * np.sqrt(energies * energies[loudest]), -1, 1) * live
    # The first live channel keeps its sign, or two that are equally loud would take turns.
    return frames @ (signs * signs[live.argmax()] / live.sum()).astype(np.float32)
