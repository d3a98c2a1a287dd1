"""Bags of linear SVMs, trained together by a solver with a fixed number of steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earmark.device.encoders.network import Layer
from earmark.device.methods.aligned.vote import MEMBERS
from earmark.device.stages.ops import Array, Ops
from earmark.trainer.aligned.batches import in_batches

SOLVER_STEPS = 150
POWER_STEPS = 8
PIECE_ROWS, PIECE_COLUMNS = 150, 400


class Negatives(NamedTuple):
    features: Array
    cost: float | Array
    share: float = 0.6
    """Of them, each member trains on a random draw of this share."""
    real: Array | None = None
    """Which rows are examples, if some are only padding."""


def train_bag(
    ops: Ops,
    random: np.random.Generator,
    positives: Array,
    cost: float,
    negatives: Sequence[Negatives],
    step: float = 1,
) -> Layer:
    """Every member learns from all the positives, and from its own draw of each kind of negative."""
    kinds = [Negatives(positives, cost, share=1), *negatives]
    sizes = [kind.features.shape[0] for kind in kinds]
    costs = [
        (random.random((size, MEMBERS)) < kind.share).astype(np.float32) * kind.cost
        for kind, size in zip(kinds, sizes, strict=True)
    ]
    signs = [np.full(size, -1 if number else 1, np.float32) for number, size in enumerate(sizes)]
    labels = [s if k.real is None else ops.where(k.real, s, 0.0) for k, s in zip(kinds, signs, strict=True)]
    features = ops.concat([kind.features for kind in kinds])
    return train_members(ops, features, ops.concat(labels), ops.concat(costs), step)


def _products(ops: Ops, features: Array) -> Array:
    """Of every row with every row."""
    rows = np.arange(features.shape[0])

    def floats(some: Array) -> Array:
        return ops.astype(ops.take(features, some), np.float32)

    def with_all(some: Array) -> Array:
        own = ops.permute_dims(floats(some), (1, 0))
        return ops.permute_dims(in_batches(ops, lambda others: floats(others) @ own, rows, PIECE_ROWS), (1, 0))

    return in_batches(ops, with_all, rows, PIECE_ROWS)


def train_members(ops: Ops, features: Array, labels: Array, costs: Array, step: float = 1) -> Layer:
    """Minimise |w|^2 / 2 + sum(cost * hinge^2) for each column of `costs`, [examples, members].

    `labels` are 1, -1, or 0 for padding, and a cost of zero leaves an example out. The features count in units of
    `step`. They are centred, and the bias is penalised like a weight. The dual is solved by accelerated projected
    gradient steps.

    The features are the largest array in enrolment, so they become floats a piece at a time. The centring, the
    bias and the signs are applied to the thin side of each product.
    """
    signs, share = labels[:, None], ops.abs(labels)[:, None] / ops.sum(ops.abs(labels), 0)
    products = _products(ops, features)
    offsets = products @ share
    shared = ops.sum(offsets * share, 0) + step**-2 - offsets

    def gram_times(duals: Array) -> Array:
        signed = duals * signs
        return (products @ signed + shared * ops.sum(signed, 0) - ops.sum(offsets * signed, 0)) * (signs * step**2)

    def grow(direction: Array, _: Array) -> Array:
        return ops.unit_length(gram_times(direction[:, None])[:, 0])

    first = np.cos(np.arange(costs.shape[0], dtype=np.float32)) + labels
    direction = ops.scan(grow, first, np.arange(POWER_STEPS))[:, None]
    curvature = 1.2 * ops.sum(gram_times(direction) * direction, 0)
    shrink = 2 * costs / (2 * costs * curvature + 1)

    def advance(state: Array, momentum: Array) -> Array:
        ahead = state[0] + momentum * (state[0] - state[1])
        return ops.stack((ops.relu(curvature * ahead - gram_times(ahead) + 1) * shrink, state[0]))

    steps = np.arange(SOLVER_STEPS, dtype=np.float32)
    signed = ops.scan(advance, np.zeros((2, *costs.shape), np.float32), steps / (steps + 3))[0] * signs
    total = ops.sum(signed, 0)
    centred = ops.permute_dims(signed - share * total, (1, 0))

    def weights(columns: Array) -> Array:
        return ops.permute_dims(centred @ ops.astype(ops.take(features, columns, 1), np.float32), (1, 0))

    weight = in_batches(ops, weights, np.arange(features.shape[1]), PIECE_COLUMNS)
    return Layer(weight * step, total - (centred @ offsets)[:, 0] * step**2)
