"""The encoder in torch: its weights, its optimisers and its checkpoints."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from earmark.device.encoders.network import EncoderShape, Layer, encode
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import replacing
from earmark.device.stages.ops import Array, Ops
from earmark.trainer.base.scenes import Arrays

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
FAST_FLOAT = (
    torch.bfloat16 if DEVICE.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
)
"""A CPU without instructions for bfloat16 is many times slower at it."""
ADOPTED_RATE_SHARE = 0.5
"""The full rate would undo what the weights have learnt."""
INPUT_SCALE = 0.25
"""Log-mels are about four times larger than a fresh layer expects."""


def on_device(array: Array) -> Array:
    """From pinned memory, a copy does not wait for the GPU's earlier work."""
    tensor = torch.from_numpy(np.array(array))
    return tensor.pin_memory().to(DEVICE, non_blocking=True) if DEVICE.type == "cuda" else tensor


class TorchArrays(Arrays):
    xp, fft = torch, torch.fft

    def put(self, array: Array) -> Array:
        return on_device(array)

    def floats(self, array: Array) -> Array:
        return array.float()

    def frames(self, samples: Array, size: int, hop: int) -> Array:
        return samples.unfold(1, size, hop)


class TorchOps(Ops):
    """What `encode` needs, in the forms whose gradients are fastest."""

    def concat(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        return torch.cat(tuple(arrays), axis)

    def relu(self, x: Array) -> Array:
        return torch.relu(x)

    def linear(self, x: Array, weight: Array, bias: Array) -> Array:
        return functional.linear(x, weight.T.to(x.dtype), bias.to(x.dtype))

    def take(self, x: Array, indices: Array, axis: int = 0) -> Array:
        return x.index_select(axis, on_device(indices).flatten()).unflatten(axis, indices.shape)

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
        taps = [one for one in linears if one.in_features == shape.kernel]
        for one in taps:
            torch.nn.init.normal_(one.weight, std=shape.kernel**-0.5)
            torch.nn.init.zeros_(one.bias)
        self.linears = torch.nn.ModuleList(linears).to(DEVICE)
        self.parameters = list(self.linears.parameters())
        matrices = [one.weight for one in linears if one not in taps]
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Muon(matrices, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW([p for p in self.parameters if all(p is not one for one in matrices)], weight_decay=0),
        ]
        self.steps, self.trained_s, self._rate_share = 0, 0.0, 1.0

    def layers(self) -> list[Layer]:
        first, *rest = (Layer(one.weight.T, one.bias) for one in self.linears)
        return [Layer(first.weight * INPUT_SCALE, first.bias), *rest]

    def adopt(self, layers: Sequence[Layer]) -> None:
        self._rate_share = ADOPTED_RATE_SHARE
        for number, (own, given) in enumerate(zip(self.linears, layers, strict=True)):
            own.weight.data = on_device(given.weight.T.copy()) / (1 if number else INPUT_SCALE)
            own.bias.data = on_device(given.bias)

    def arrays(self) -> list[Layer]:
        return [Layer(*(np.array(part.numpy(force=True), order="C") for part in layer)) for layer in self.layers()]

    def predict(self, log_mel: Array) -> Array:
        log_mel = log_mel.to(FAST_FLOAT)
        state = [log_mel.new_zeros((len(log_mel), *past.shape)) for past in self.shape.blank_state(self.bands)]
        return encode(TorchOps(), self.shape, self.layers(), state, log_mel)[1].float()

    def gradients(self, loss: Array) -> Sequence[Array]:
        return torch.autograd.grad(loss, self.parameters, materialize_grads=True)

    def learn(self, gradients: Sequence[Sequence[Array]], rate: float) -> None:
        """One step, from the gradients of one or more batches."""
        for parameter, own in zip(self.parameters, zip(*gradients, strict=True), strict=True):
            parameter.grad = torch.stack(own).mean(0) if len(own) > 1 else own[0]
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate * self._rate_share
            optimiser.step()
        self.steps += len(gradients)

    def save(self, path: Path) -> None:
        """As plain arrays: torch's own format is a pickle."""
        tensors = dict(self.linears.named_parameters())
        for name, parameter in self.linears.named_parameters():
            for optimiser in self.optimisers:
                tensors |= {f"{name}/{key}": kept for key, kept in optimiser.state.get(parameter, {}).items()}
        arrays: dict[str, Array] = {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
        with replacing(path) as file:
            np.savez(file, clock=np.array([self.steps, self.trained_s]), **arrays)

    def restore(self, path: Path) -> None:
        with np.load(path) as saved:
            if any(name not in saved or saved[name].shape != p.shape for name, p in self.linears.named_parameters()):
                raise EarmarkError(f"{path}: holds an encoder of another shape; delete it, and the rest will be reused")
            self.steps, self.trained_s = int(saved["clock"][0]), float(saved["clock"][1])
            for name, parameter in self.linears.named_parameters():
                parameter.data = on_device(saved[name])
                optimiser = next(o for o in self.optimisers if any(p is parameter for p in o.param_groups[0]["params"]))
                kept = {key.partition("/")[2]: saved[key] for key in saved if key.startswith(f"{name}/")}
                # An optimiser keeps its count of steps on the CPU.
                optimiser.state[parameter] = {
                    k: on_device(x) if x.ndim else torch.from_numpy(x) for k, x in kept.items()
                }
