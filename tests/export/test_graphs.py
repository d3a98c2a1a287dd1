"""The recorder and the two writers, against NumPy."""

import re

import numpy as np
import pytest

from earmark.device.stages.ops import NUMPY
from earmark.export.backends import choice as backends
from earmark.export.graphs import tflite_schema
from earmark.export.graphs.integer_products import with_integer_products
from earmark.export.graphs.recorder import record


@pytest.fixture(params=[name for name in backends.installed() if name != "numpy"])
def recorded(request):
    def run(function, array):
        machine = backends.named(request.param)(
            lambda ops: {"run": lambda v: {"y": function(ops, v["x"])}}, {"x": array}
        )
        machine.run("run")
        return machine.get("y")

    return run


@pytest.mark.parametrize("key", [0, -1, np.s_[:], np.s_[::-1, :0:-1], np.s_[..., None], np.s_[:, None, -2, 1:3]])
def test_indexing_matches_numpy(recorded, key):
    array = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
    np.testing.assert_array_equal(recorded(lambda ops, x: x[key], array), array[key], strict=True)


@pytest.mark.parametrize("size", [400, 512, 250, 201])
def test_the_power_spectrum_is_numpys(recorded, size):
    frames, window = np.split(np.random.default_rng(0).normal(size=(4, size)).astype(np.float32), [3])
    ours = recorded(lambda ops, x: ops.power_spectrum(x, window[0]), frames)
    np.testing.assert_allclose(ours, np.abs(np.fft.rfft(frames * window)) ** 2, atol=0.01, rtol=1e-4)


def test_the_trailing_maximum_looks_only_back(recorded):
    array = np.float32([[[-3, -5, 2, -1, -4, -2, -6, 7]]])
    for ours in (recorded(lambda ops, x: ops.trailing_max(x, 4), array), NUMPY.trailing_max(array, 4)):
        assert ours.ravel().tolist() == [-3, -3, 2, 2, 2, 2, -1, 7]


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_running_sums_and_picks_along_an_axis_match_numpy(recorded, axis):
    def picked(ops, x):
        best = ops.reshape(ops.argmax(x, axis), (*x.shape[:axis], 1, *x.shape[axis + 1 :]))
        return ops.take_along_axis(ops.cumulative_sum(x, axis), best, axis)

    array = np.random.default_rng(0).permutation(60).astype(np.float32).reshape(3, 4, 5)
    np.testing.assert_array_equal(recorded(picked, array), picked(NUMPY, array), strict=True)


@pytest.mark.parametrize("backend", [name for name in backends.installed() if name != "numpy"])
def test_integer_products_round_to_8_bits_and_never_saturate(backend):
    """Neighbouring products this large overflow the 16 bits in which x86 adds pairs of bytes."""
    weights = np.tile(np.int8([127, -127, 127, 3]), (64, 1))
    weights[::2, 2] = 0
    scale, x = np.float32([1, 1, 1, 40]), np.tile(np.float32([255, 255, 0, 100.4]), (4, 16))

    def stages(ops):
        return {"run": lambda v: {"y": ops.unit_length(v["x"] @ ops.dequantize(weights, scale))}}

    graph = with_integer_products(record(stages, {"x": x})["run"])
    machine = backends.running(backend, {"run": backends.written(backend, graph)}, {"x": x})
    machine.run("run")
    rounded, unrounded = (stages(NUMPY)["run"]({"x": one})["y"] for one in (np.rint(x), x))
    np.testing.assert_allclose(machine.get("y"), rounded, atol=1e-5)
    assert np.abs(rounded - unrounded).max() > 1e-4


def test_the_first_true_condition_wins(recorded):
    def first(ops, x):
        return ops.first_of([x > limit for limit in (30, 20, 10, 5)])

    array = np.arange(40, dtype=np.float32)
    assert (
        recorded(first, array).tolist()
        == first(NUMPY, array).tolist()
        == [0] * 6 + [4] * 5 + [3] * 10 + [2] * 10 + [1] * 9
    )


def test_a_stage_cannot_branch_on_a_value(recorded):
    with pytest.raises(TypeError, match="branch"):
        recorded(lambda ops, x: x if x > 0 else -x, np.float32([1]))


def test_twins_keep_their_own_values(backend):
    machine = backends.named(backend)(lambda ops: {"run": lambda v: {"x": v["x"] + 1}}, {"x": np.zeros(1, np.float32)})
    machine.run("run")
    twin = machine.twin()
    for one in (twin, machine, twin, twin):
        one.run("run")
    assert (machine.get("x")[0], twin.get("x")[0]) == (2, 4)


def test_our_part_of_the_tflite_schema_agrees_with_literts():
    schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
    for ours, theirs in (
        (tflite_schema.OPERATORS, schema.BuiltinOperator),
        (tflite_schema.OPTIONS, schema.BuiltinOptions),
        (tflite_schema.TYPES, schema.TensorType),
    ):
        assert ours == {name: getattr(theirs, name) for name in ours}

    class SlotReader:
        def __getattr__(self, method):
            assert re.fullmatch(r"Prepend\w+Slot", method)
            return lambda slot, *_: slots.append(slot)

    for table, fields in tflite_schema.FIELDS.items():
        slots = []
        for field in fields:
            getattr(schema, f"{table}Add{field}")(SlotReader(), 0)
        assert slots == list(fields.values())
