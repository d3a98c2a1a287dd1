"""The word classifiers' kernels, as sums over only the bins that both histograms fill."""

from earmark.device.stages.ops import Array, Ops

KERNELS = ("chi-square", "linear", "rbf")


def overlap(kernel: str, x: Array, y: Array) -> Array:
    """Of each pair of bins. It is zero where either is, and (x - y)^2 / (x + y) is x + y less this."""
    return x * y * 4 / (x + y + 1e-12) if kernel == "chi-square" else x * y * 2


def mass(ops: Ops, kernel: str, bins: Array, axis: int) -> Array:
    """Two histograms' distance is their masses less their overlap."""
    return ops.sum(bins if kernel == "chi-square" else bins * bins, axis, True)


def similarity(ops: Ops, kernel: str, gamma: float, shared: Array, x_mass: Array, y_mass: Array) -> Array:
    """The kernel's value, from the summed overlap."""
    return shared * (gamma / 2) if kernel == "linear" else ops.exp((shared - x_mass - y_mass) * gamma)
