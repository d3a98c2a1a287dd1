"""The enrolment graph as C."""

from typing import NamedTuple

from earmark.export.c import headers
from earmark.export.c.writer import buffers
from earmark.export.c.writer.buffers import Buffer
from earmark.export.c.writer.fusion import Style
from earmark.export.c.writer.recording import KernelRecorder
from earmark.export.c.writer.source_file import SourceFile
from earmark.export.graphs.recorder import record
from earmark.trainer.aligned.on_device import Enroller

_SIGNATURE = "void em_enroll(const em_clips *clips, float *scratch, earmark_enrolment *result, int32_t *status)"


class Enrolment(NamedTuple):
    source: str
    header: str
    table_bytes: int
    memory_bytes: int


def written(enroller: Enroller, vectors: bool) -> Enrolment:
    values = enroller.blank_values()
    graph, file = record(enroller.stages, values, KernelRecorder)["enroll"], SourceFile("enrolment.h")
    clips = {
        name: Buffer(buffers.PCM if x.dtype.kind == "f" else buffers.INT, x.size, f"clips->{name}")
        for name, x in values.items()
    }
    results = {
        name: Buffer(buffers.storage_of(x.dtype), x.example.size, f"{'&' * (x.example.size == 1)}result->{name}")
        for name, x in graph.outputs.items()
    }
    file.add(_SIGNATURE, graph, clips | results | {"status": Buffer(buffers.INT, 1, "status")}, Style(vectors))
    header = headers.header(
        "enrolment.h",
        '#include "earmark_enroll.h"\n#include "kernels.h"',
        headers.defines({"EM_ENROLL_SCRATCH_FLOATS": file.scratch_bytes // 4}),
        headers.struct("em_clips", clips),
        f"{_SIGNATURE};",
    )
    return Enrolment(file.text(), header, file.table_bytes, file.scratch_bytes + sum(x.size for x in clips.values()))
