"""The listening graphs as C, and the memory that a spotter needs for them."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from earmark.device.formats.keyword import Keyword
from earmark.device.host.gate import BANDS_HZ, Gate
from earmark.device.host.stream import FLUSH_S
from earmark.device.methods.aligned.scorer import AlignedGroup
from earmark.device.methods.aligned.template import AlignedTemplate
from earmark.device.stages.pipeline import Pipeline
from earmark.device.stages.values import Port, Values
from earmark.export.c import headers
from earmark.export.c.silence import silent_stages
from earmark.export.c.writer import buffers
from earmark.export.c.writer.buffers import Buffer, Home, InBlobs, Storage
from earmark.export.c.writer.constants import initializer
from earmark.export.c.writer.fusion import Style
from earmark.export.c.writer.kernel_calls import padded
from earmark.export.c.writer.recording import KernelRecorder
from earmark.export.c.writer.source_file import SourceFile
from earmark.export.graphs.graph import NEXT, Graph
from earmark.export.graphs.recorder import record

HOST_BYTES = 128
"""More than the host's counters, the gate and alignment take, in spotter.h."""
_POINTER = Storage("const uint8_t *", 8)
_GIVEN = {
    Port.AUDIO: (buffers.PCM, "audio"),
    Port.BLOB: (buffers.BLOB, "blob"),
    Port.SLOT: (buffers.INT, "graph_slot"),
}
"""The values that are a routine's arguments."""
_ARGUMENTS = {
    "step": ", const int16_t *audio",
    "verify": ", const uint8_t *const *blobs",
    "load": ", int slot, const em_blob *blob, const int32_t *graph_slot",
}


class Listening(NamedTuple):
    source: str
    header: str
    table_bytes: int
    state_bytes: int


def _signature(stage: str) -> str:
    return f"void em_{stage}(em_values *values, float *scratch{_ARGUMENTS.get(stage, '')})"


def _places_in_blob(group: AlignedGroup, example: Keyword, block_frames: int) -> dict[str, int]:
    """Where each slot table starts that is just a stretch of the blob."""
    template, blob = example.templates[0], example.blobs()[0]
    assert isinstance(template, AlignedTemplate)
    tables = group._replace(slots=1, templates=[template]).slot_values(block_frames)
    return {name: blob.index(table.tobytes()) for name, table in tables.items() if table.dtype == np.int8}


def _gate_parts(gate: Gate) -> tuple[str, str]:
    """Its settings for the header, and its table, with columns of zeros to fill a vector."""
    waves = padded(gate.basis.shape[1], 8)
    sizes = {"BANDS": len(BANDS_HZ), "WAVES": waves, "FRAME": len(gate.basis)}
    levels = {"FAINTEST": gate.faintest, "RISE": gate.rise, "DRIFT": gate.drift}
    blocks = {"HOLD": gate.hold, "DOZE": gate.doze, "REPLAY": gate.replay}
    settings = headers.defines({f"EM_GATE_{name}": x for name, x in (sizes | levels | blocks).items()})
    table = initializer(np.pad(gate.basis, ((0, 0), (0, waves - gate.basis.shape[1]))))
    return f"{settings}\n\nextern const float em_gate_basis[];", f"\nconst float em_gate_basis[] = {table};\n"


class ListeningGraphs:
    """They are recorded once, and can be written in any style. `example` is any keyword that fits a slot."""

    def __init__(self, pipeline: Pipeline, group: AlignedGroup, example: Keyword) -> None:
        self._pipeline, self._group, self._values = pipeline, group, pipeline.start_values()
        self._in_blob = _places_in_blob(group, example, pipeline.block_frames)
        left_out = {*_GIVEN, *self._in_blob, Port.SILENCE_BLOCKS}
        start = {name: x for name, x in self._values.items() if name not in left_out}
        self.graphs = record(lambda _: {"start": lambda _: start}, {}, KernelRecorder)
        self.graphs |= record(partial(silent_stages, pipeline, group), self._values, KernelRecorder)
        self.graphs |= record(pipeline.listening, self._values, KernelRecorder) | {"load": self._load_graph()}

    def _load_graph(self) -> Graph:
        """For one slot, which the host points it to. So its scratch does not grow with their number."""
        alone = replace(self._pipeline, groups=[group := self._group._replace(slots=1)])
        stages = partial(group.loading, block_frames=alone.block_frames)
        graph = record(stages, alone.start_values(), KernelRecorder)["load"]
        outputs = {name: x for name, x in graph.outputs.items() if name.removeprefix(NEXT) not in self._in_blob}
        return replace(graph, outputs=outputs).pruned()

    def _fields(self, style: Style) -> dict[str, Buffer]:
        """Where memory is short, the large values are held in as few bits as the products that read them use.

        The history is moved along on every block, so it is never held as floats.
        """
        narrow = dict.fromkeys([*self._group.layer_names[1:], "histogram_weights", "spread"], buffers.BFLOAT)
        narrow = narrow | {"history": buffers.UNIT} if style.frugal else {"history": buffers.PCM}
        made: Values = {}
        for graph in self.graphs.values():
            for name, value in graph.outputs.items():
                made.setdefault(name.removeprefix(NEXT), value.example)
        return {
            name: Buffer(narrow.get(name, buffers.storage_of(x.dtype)), x.size, f"values->{name}")
            for name, x in made.items()
        }

    def _homes(self, stage: str, fields: dict[str, Buffer]) -> dict[str, Home]:
        blobs, slots = Buffer(_POINTER, self._group.slots, "blobs"), self._group.slots
        homes: dict[str, Home] = {name: InBlobs(blobs, offset) for name, offset in self._in_blob.items()}
        homes |= {name: Buffer(kind, self._values[name].size, address) for name, (kind, address) in _GIVEN.items()}
        homes |= fields
        if stage == "load":
            for name in (name.removeprefix(NEXT) for name in self.graphs[stage].outputs if name.startswith(NEXT)):
                count = fields[name].count // slots
                homes[name] = Buffer(fields[name].storage, count, f"{fields[name].address} + slot * {count}")
        return homes

    def written(self, style: Style) -> Listening:
        file, fields, pipeline = SourceFile("listening.h"), self._fields(style), self._pipeline
        # What runs on every block is small, and what runs once for each keyword need not be fast.
        quick, sparing = Style(style.vectors), Style(style.vectors, frugal=True)
        for stage, graph in self.graphs.items():
            own = {"verify": style, "load": sparing}.get(stage, quick)
            file.add(_signature(stage), graph, self._homes(stage, fields), own, int8=stage == "step")
        block_samples = pipeline.resampler.input_samples
        gate = Gate(block_samples, pipeline.sample_rate)
        gate_settings, gate_table = _gate_parts(gate)
        sizes = {
            "EM_SCRATCH_FLOATS": file.scratch_bytes // 4,
            "EM_SILENCE_BLOCKS": self._values[Port.SILENCE_BLOCKS][0],
            "EM_FLUSH_SAMPLES": round(FLUSH_S * pipeline.sample_rate),
        }
        declarations = [headers.defines(sizes), gate_settings, headers.struct("em_values", fields)]
        routines = "\n".join(f"{_signature(stage)};" for stage in self.graphs)
        header = headers.header("listening.h", '#include "kernels.h"', *declarations, routines)
        host = HOST_BYTES + _POINTER.size * pipeline.slots + buffers.PCM.size * block_samples * (gate.replay + 1)
        state_bytes = file.scratch_bytes + sum(field.size for field in fields.values()) + host
        return Listening(file.text() + gate_table, header, file.table_bytes + gate.basis.nbytes, state_bytes)
