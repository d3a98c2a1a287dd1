"""The files of a `c` export: what is generated, and the kernels, host and build files that go with it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from earmark.device.formats.keyword import Keyword
from earmark.device.methods.aligned.scorer import AlignedGroup
from earmark.device.stages.pipeline import Pipeline
from earmark.export.c import enrolment, headers
from earmark.export.c.esphome_files import component_files
from earmark.export.c.listening import Listening, ListeningGraphs
from earmark.export.c.writer.fusion import Style
from earmark.export.graphs.graph import Graph
from earmark.firmware_profiles.profile import Profile
from earmark.trainer.aligned.on_device import ROW_S, ROWS, Enroller

SOURCES = Path(__file__).parent / "sources"
ENROLMENT_SOURCES = ("include/earmark_enroll.h", "src/enroll.c", "tools/learn.c")
STACK_BYTES = 2048
"""Left free in the budget for state."""


class Project(NamedTuple):
    files: dict[str, bytes]
    graphs: dict[str, Graph]
    storage_bytes: int
    """The tables and a blob for each slot. The code is not counted, as that takes a compiler."""
    state_bytes: int
    enrolment: enrolment.Enrolment | None


def _fitted(graphs: ListeningGraphs, device: Profile) -> Listening:
    """The fastest code whose state is within the budget, or else the smallest."""
    vectors = not device.is_microcontroller
    for style in (Style(vectors), Style(vectors, frugal=True), Style(vectors, frugal=True, recomputes=True)):
        listening = graphs.written(style)
        if listening.state_bytes + STACK_BYTES <= 1e3 * device.listening.state_kb:
            break
    return listening


def _fixed_files(with_enrolment: bool) -> dict[str, bytes]:
    files = {path.relative_to(SOURCES).as_posix(): path for path in sorted(SOURCES.rglob("*")) if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if with_enrolment or name not in ENROLMENT_SOURCES}


def project(
    pipeline: Pipeline, keywords: Sequence[Keyword], example: Keyword, device: Profile, enroller: Enroller | None
) -> Project:
    (group,) = pipeline.groups
    assert isinstance(group, AlignedGroup)
    graphs = ListeningGraphs(pipeline, group, example)
    listening, learning = _fitted(graphs, device), None
    facts = {
        "SAMPLE_RATE": pipeline.sample_rate,
        "BLOCK_SAMPLES": pipeline.resampler.input_samples,
        "SLOTS": group.slots,
        "KEYWORD_COUNT": sum(len(keyword.templates) for keyword in keywords),
        "BLOB_BYTES": group.blob_bytes,
        "STATE_BYTES": listening.state_bytes,
        "VECTORS": not device.is_microcontroller,
    }
    texts = {"src/listening.c": listening.source, "src/listening.h": listening.header}
    texts["src/keywords.c"] = headers.keywords_source(keywords)
    if enroller:
        learning = enrolment.written(enroller, not device.is_microcontroller)
        texts |= {"src/enrolment.c": learning.source, "src/enrolment.h": learning.header}
        facts |= {"MAX_CLIPS": ROWS, "CLIP_SAMPLES": ROW_S * pipeline.sample_rate}
    build = headers.defines({f"EARMARK_{name}": number for name, number in facts.items()})
    base = f'#define EARMARK_BASE "{group.model.id}"'
    texts["include/earmark_build.h"] = headers.header("earmark_build.h", f"{base}\n{build}")
    files = _fixed_files(enroller is not None) | {name: text.encode() for name, text in texts.items()}
    if device.hardware.core.startswith("esp32"):
        files |= component_files(files)
    storage_bytes = listening.table_bytes + group.slots * group.blob_bytes
    return Project(files, graphs.graphs, storage_bytes, listening.state_bytes, learning)
