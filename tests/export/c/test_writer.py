"""The writer and the kernels, against NumPy."""

import math
import platform

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.device.formats.int8 import quantize
from earmark.device.stages.ops import NUMPY
from earmark.export.c.project import SOURCES
from earmark.export.c.writer.buffers import Buffer, storage_of
from earmark.export.c.writer.constants import initializer
from earmark.export.c.writer.fusion import Style
from earmark.export.c.writer.indices import Index, flattened, unflattened
from earmark.export.c.writer.recording import KernelRecorder
from earmark.export.c.writer.source_file import SourceFile
from earmark.export.graphs.recorder import record
from tests.export.c.support import compiled, needs_compiler, run_c

RANDOM = np.random.default_rng(0)
VALUES = {
    "x": RANDOM.normal(size=(5, 37)).astype(np.float32),
    "frames": RANDOM.normal(size=(3, 512)).astype(np.float32),
    "rows": np.array([4, -2, 0], np.int32),
    "past": RANDOM.normal(size=(7, 37)).astype(np.float32),
}
WEIGHTS = quantize(NUMPY, RANDOM.normal(size=(37, 21)).astype(np.float32))
BIAS = RANDOM.normal(size=21).astype(np.float32)


def _stage(ops, values):
    """Odd sizes, so that every loop has a remainder."""
    x, frames, rows, past = values.values()
    layer, turned = ops.linear(x, ops.dequantize(*WEIGHTS), BIAS), ops.permute_dims(x, (1, 0))
    wide = ops.reshape(frames, (-1, 16))
    return {
        "past": ops.concat((past[5:], x)),
        "layer": layer,
        "odds": ops.softmax(layer),
        "encoded": ops.unit_length(ops.linear(x + 1, ops.dequantize(*WEIGHTS), BIAS)),
        "power_512": ops.power_spectrum(frames, np.hanning(512).astype(np.float32)) / 512,
        "power_400": ops.power_spectrum(frames[:, :400], np.hanning(400).astype(np.float32)) / 400,
        "skewed": ops.reshape(ops.concat((x, past))[::-1], (-1,))[3:-1:2],
        "windows": ops.windows(past, 3, 2, 2),
        "gathered": ops.take_along_axis(ops.take(x, rows), ops.argmax(frames[:, :37], 1)[:, None], 1),
        "products": turned @ x @ turned,
        "large_product": ops.max(wide @ ops.permute_dims(wide, (1, 0)), 0),
        "dot_products": wide[:9] @ ops.permute_dims(wide[:8], (1, 0)),
        "long_dot_products": frames @ ops.permute_dims(ops.concat((frames, frames[:1])), (1, 0)) / 100,
        "logs": ops.log(ops.exp(x * 20)),
        "sums": ops.sum(frames[:, 1:], 1) + ops.max(frames, 1) + ops.count(frames > 0, 1),
        "running": ops.cumulative_sum(x, 0) + ops.trailing_max(x[None], 4)[0],
        "ranks": ops.astype(ops.top_k(ops.round(x), 6)[1], np.float32),
        "whole": ops.astype(ops.astype(x * 9, np.int32) % 7, np.float32),
        "scanned": ops.scan(lambda before, row: before[::-1] * 0.5 + row, past[0], x),
        "mapped": ops.map(lambda row: ops.map(lambda other: ops.sum(row * other, 0), past * 2), ops.softmax(x)),
    }


def _program(graph, style):
    """It prints each output, with the inputs as variables that an output may replace."""
    arrays = {name.removeprefix("next_"): np.zeros(x.shape, x.dtype) for name, x in graph.outputs.items()} | VALUES
    homes = {name: Buffer(storage_of(x.dtype), x.size, name) for name, x in arrays.items()}
    file = SourceFile("variables.h")
    file.add("static void stage(float *scratch)", graph, homes, style, int8=True)
    variables = (f"{homes[name].storage.ctype} {name}[] = {initializer(x)};" for name, x in arrays.items())
    outputs = (name.removeprefix("next_") for name in graph.outputs)
    prints = (f'for (int i = 0; i < {homes[name].count}; i++) printf("%.9g ", {name}[i]);' for name in outputs)
    main = ["int main(void) {", f"static float scratch[{file.scratch_bytes // 4}];", "stage(scratch);", *prints, "}"]
    return {
        "variables.h": "\n".join(["#include <stdint.h>", "#include <stdio.h>", *variables, ""]),
        "earmark_build.h": f"#define EARMARK_VECTORS {int(style.vectors)}\n",
        "main.c": "\n".join([file.text(), *main, ""]),
    }


@needs_compiler
@pytest.mark.parametrize("style", [Style(), Style(vectors=False, frugal=True, recomputes=True)])
def test_every_operator_gives_numpys_result(style, tmp_path):
    graph = record(lambda ops: {"stage": lambda values: _stage(ops, values)}, VALUES, KernelRecorder)["stage"]
    for name, text in _program(graph, style).items():
        (tmp_path / name).write_text(text)
    kernels = [SOURCES / f"src/{name}.c" for name in ("linear", "rows", "spectrum")]
    flags = ["-march=native"] * (platform.machine() == "x86_64") if style.vectors else ["-DEARMARK_PORTABLE"]
    includes = [f"-I{tmp_path}", f"-I{SOURCES / 'src'}"]
    done = run_c(compiled(tmp_path / "program", "-O0", *flags, *includes, tmp_path / "main.c", *kernels))
    assert done.returncode == 0, done.stderr
    printed = np.array(done.stdout.split(), float)
    for name, expected in _stage(NUMPY, VALUES).items():
        ours, printed = printed[: expected.size].reshape(expected.shape), printed[expected.size :]
        np.testing.assert_allclose(ours, expected, atol=0.01 if name == "encoded" else 2e-3, err_msg=name)
        if name == "encoded":
            np.testing.assert_allclose(ours, NUMPY.unit_length(_in_8_bits(VALUES["x"] + 1)), atol=1e-5)


def _in_8_bits(x):
    step = np.ptp(np.pad(x, ((0, 0), (0, 1))), axis=1, keepdims=True) / 255
    return np.rint(x / step).astype(np.int32) @ WEIGHTS.values.astype(np.int32) * step * WEIGHTS.scale + BIAS


@settings(max_examples=60)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.data())
def test_an_index_follows_an_element_through_a_reshape(shape, data):
    other, size = data.draw(st.permutations(shape)), math.prod(shape)
    flat = flattened([Index.of(f"i[{axis}]", count) for axis, count in enumerate(shape)], shape)
    place = unflattened(flat * -1 + (size - 1) if (backwards := data.draw(st.booleans())) else flat, other)
    for number, counters in enumerate(np.ndindex(*shape)):
        found = [eval(str(index).replace("/", "//"), {"i": counters}) for index in (*place, flattened(place, other))]
        number = size - 1 - number if backwards else number
        assert found == [*np.unravel_index(number, other), number]
        assert all(index.low <= own <= index.high for index, own in zip(place, found, strict=False))
