"""The part of TFLite's flatbuffer schema that the writer uses. `tflite-runtime` does not ship the schema."""

from typing import Any

import flatbuffers
import numpy as np

Table = dict[str, Any]
"""`kind` names the table in `FIELDS`. A field is a NumPy scalar or array, a string, a table or a list of tables."""

OPERATORS = {
    **{"ADD": 0, "CONCATENATION": 2, "DEQUANTIZE": 6, "FULLY_CONNECTED": 9, "L2_NORMALIZATION": 11, "MUL": 18},
    **{"RELU": 19, "RESHAPE": 22, "SPLIT": 49},
    **{"SOFTMAX": 25, "GATHER": 36, "TRANSPOSE": 39, "SUB": 41, "DIV": 42, "STRIDED_SLICE": 45, "EXP": 47},
    **{"TOPK_V2": 48, "CAST": 53, "MAXIMUM": 55, "ARG_MAX": 56, "MINIMUM": 57, "LESS": 58, "NEG": 59, "GREATER": 61},
    **{"GREATER_EQUAL": 62, "LESS_EQUAL": 63, "SLICE": 65, "SIN": 66, "EQUAL": 71, "LOG": 73, "SUM": 74, "SQRT": 75},
    **{"REDUCE_MAX": 82, "LOGICAL_OR": 84, "LOGICAL_AND": 86, "LOGICAL_NOT": 87, "FLOOR_MOD": 95, "ABS": 101},
    **{"ROUND": 116, "SELECT_V2": 123, "BATCH_MATMUL": 126, "CUMSUM": 128, "CALL_ONCE": 129, "BROADCAST_TO": 130},
    **{"VAR_HANDLE": 142, "READ_VARIABLE": 143, "ASSIGN_VARIABLE": 144},
}
OPTIONS = {
    **{"FullyConnectedOptions": 8, "SoftmaxOptions": 9, "ConcatenationOptions": 10, "GatherOptions": 23},
    **{"ReducerOptions": 27, "ArgMaxOptions": 40, "CallOnceOptions": 103, "VarHandleOptions": 111},
    **{"SplitOptions": 35},
}
TYPES = {"FLOAT32": 0, "INT32": 2, "UINT8": 3, "BOOL": 6, "INT16": 7, "INT8": 9, "RESOURCE": 13}
FIELDS = {
    "Model": {"Version": 0, "OperatorCodes": 1, "Subgraphs": 2, "Buffers": 4, "SignatureDefs": 7},
    "SubGraph": {"Tensors": 0, "Inputs": 1, "Outputs": 2, "Operators": 3},
    "Tensor": {"Shape": 0, "Type": 1, "Buffer": 2, "Name": 3, "Quantization": 4},
    "Operator": {"OpcodeIndex": 0, "Inputs": 1, "Outputs": 2, "BuiltinOptionsType": 3, "BuiltinOptions": 4},
    "OperatorCode": {"DeprecatedBuiltinCode": 0, "Version": 2, "BuiltinCode": 3},
    "Buffer": {"Data": 0},
    "QuantizationParameters": {"Scale": 2, "ZeroPoint": 3},
    "SignatureDef": {"Inputs": 0, "Outputs": 1, "SignatureKey": 2},
    "TensorMap": {"Name": 0, "TensorIndex": 1},
    "FullyConnectedOptions": {"KeepNumDims": 2, "AsymmetricQuantizeInputs": 3},
    "SoftmaxOptions": {"Beta": 0},
    "ConcatenationOptions": {"Axis": 0},
    "GatherOptions": {"Axis": 0},
    "SplitOptions": {"NumSplits": 0},
    "ReducerOptions": {"KeepDims": 0},
    "ArgMaxOptions": {"OutputType": 0},
    "CallOnceOptions": {"InitSubgraphIndex": 0},
    "VarHandleOptions": {"Container": 0, "SharedName": 1},
}
_BUFFER_ALIGNMENT = 16


def _offset(builder: Any, value: Any) -> int:
    if isinstance(value, str):
        return builder.CreateSharedString(value)
    if isinstance(value, np.ndarray):
        if value.dtype == np.uint8:
            builder.Prep(_BUFFER_ALIGNMENT, value.size)
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        offsets = [_offset(builder, table) for table in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    slots = FIELDS[value["kind"]]
    fields = {slots[name]: field for name, field in value.items() if name != "kind"}
    offsets_by_slot = {at: _offset(builder, x) for at, x in fields.items() if not isinstance(x, np.generic)}
    builder.StartObject(max(slots.values()) + 1)
    for at, field in fields.items():
        if at in offsets_by_slot:
            builder.PrependUOffsetTRelativeSlot(at, offsets_by_slot[at], 0)
        else:
            getattr(builder, f"Prepend{field.dtype.name.capitalize()}Slot")(at, field.item(), 0)
    return builder.EndObject()


def serialized(model: Table) -> bytes:
    builder = flatbuffers.Builder(1 << 16)
    builder.Finish(_offset(builder, model), b"TFL3")
    return bytes(builder.Output())
