"""The recorder for C, which keeps whole the operations that C has a kernel for."""

from earmark.device.stages.ops import NUMPY, Array
from earmark.export.graphs.recorder import Recorder


class KernelRecorder(Recorder):
    def power_spectrum(self, frames: Array, window: Array) -> Array:
        return self.apply("PowerSpectrum", NUMPY.power_spectrum, frames, window)

    def linear(self, x: Array, weight: Array, bias: Array) -> Array:
        """A layer whose weights are stored as int8 multiplies them as they are."""
        x, weight, bias = map(self.asarray, (x, weight, bias))
        if not (weight.fixed and bias.fixed and weight.node and weight.node.kind == "Dequantize"):
            return super().linear(x, weight, bias)
        example = NUMPY.linear(x.example, weight.example, bias.example)
        return self.node("Linear", example, x, *weight.node.inputs, bias)

    def softmax(self, x: Array) -> Array:
        """Straight after a layer it is done a few rows at a time, so the layer's whole output is never held."""
        if x.node and x.node.kind == "Linear" and not x.node.attributes:
            return self.node("Linear", NUMPY.softmax(x.example), *x.node.inputs, softmax=True)
        return super().softmax(x)
