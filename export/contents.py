"""What goes into a bundle: its files and its manifest."""

import zlib
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import distribution
from typing import NamedTuple, cast

from earmark.device.formats import bundle
from earmark.device.formats.container import Header
from earmark.device.formats.keyword import Keyword
from earmark.device.formats.manifest import ListedKeyword, Manifest, MethodFacts, manifest_bytes
from earmark.device.methods.protocol import Model
from earmark.device.stages.pipeline import Pipeline
from earmark.export.backends.choice import RUNS, written
from earmark.export.c.enrolment import Enrolment
from earmark.export.c.project import project
from earmark.export.flat_tables import named_arrays, table_files
from earmark.export.graphs.graph import Graph
from earmark.export.graphs.integer_products import with_integer_products
from earmark.export.graphs.recorder import record
from earmark.firmware_profiles.profile import Profile
from earmark.trainer.aligned.on_device import Enroller

Files = dict[str, bytes]
_GRAPHS_README = """\
Keep a table of named arrays. To run a graph, feed each input from the table, and store each output under its name
less any `next_` in front.

1. Run `start`. {loading}
2. Feed `silence_blocks` blocks of zeros. Do the same to end a stream.
3. To feed a block, set `audio` (mono floats from -1 to 1) and run `step`. While `pending` is above 0, run `verify`.
4. After each `verify`, `detection` is slot (-1 for none), start and end in seconds ago, score and votes.

`rates` holds each slot's false alarms an hour, and `switches` turns each slot on or off.
ONNX Runtime reports usage unless `ORT_DISABLE_TELEMETRY=1` is set before it loads.
"""
_LOADING = "For each keyword, set `blob` and `slot`, run `load`, and check that `status` is 0."
_BUILT_IN = "The keywords are built in, one a slot, in the manifest's order."
_TABLES_README = """\
`tables.bin` holds every table. `layout.json` and `earmark_tables.h` say where each one is.
To listen with it: `earmark listen --keyword THIS_FOLDER`.
"""
_C_README = """\
```sh
make
arecord -f S16_LE -r {rate} -t raw | ./earmark-detect
```

`include/earmark.h` is the library's header. The folder is also a CMake project and an ESP-IDF component.
"""


class Part(NamedTuple):
    """Files, what the manifest says of them, and what they take on a device."""

    files: Files
    graphs: dict[str, Graph]
    storage_bytes: int
    state_bytes: int


def table_bytes(models: Sequence[Model], keywords: Sequence[Keyword]) -> dict[str, int]:
    """Each table with its scales. The keywords' are added up."""
    sizes = Counter[str]()
    for model in models:
        for name, array in named_arrays(model, [one for one in keywords if one.model.id == model.id]).items():
            name = name.removesuffix(".scale")
            sizes[f"keywords.{name.rpartition('.')[2]}" if name.startswith("keyword.") else name] += array.nbytes
    return dict(sizes)


def listening_part(form: str, pipeline: Pipeline, keywords: Sequence[Keyword], int8: bool = False) -> Part:
    """Its storage counts a blob for each empty slot too."""
    (group,), values = pipeline.groups, pipeline.start_values()
    graphs = record(pipeline.exported, values) | record(lambda ops: {"start": lambda _: values}, {})
    if int8:
        graphs["step"] = with_integer_products(graphs["step"])
    if form == "tables":
        files, stored = table_files(group.model, keywords), sum(len(keyword.templates) for keyword in keywords)
    else:
        files, stored = {f"{name}.{form}": written(RUNS[form], graph) for name, graph in graphs.items()}, 0
    blobs = (group.slots - stored) * group.blob_bytes
    storage = sum(map(len, files.values())) + blobs
    return Part(files, graphs, storage, pipeline.state_bytes)


def c_part(
    pipeline: Pipeline, keywords: Sequence[Keyword], example: Keyword, device: Profile, enroller: Enroller | None
) -> tuple[Part, Enrolment | None]:
    """Its state counts the scratch too, which the other formats leave to their runtime."""
    made = project(pipeline, keywords, example, device, enroller)
    return Part(made.files, made.graphs, made.storage_bytes, made.state_bytes), made.enrolment


def enrolment_part(enroller: Enroller) -> Part:
    values = enroller.blank_values()
    graphs = record(enroller.stages, values)
    model = written(RUNS["onnx"], graphs["enroll"])
    return Part({bundle.ENROLL: model}, graphs, len(model), sum(value.nbytes for value in values.values()))


def _ports(graph: Graph) -> Header:
    sides = {"inputs": {value.name: value for value in graph.inputs}, "outputs": graph.outputs}
    return {side: {k: [v.dtype.name, v.shape] for k, v in ports.items()} for side, ports in sides.items()}


def _notes(form: str, pipeline: Pipeline) -> Files:
    summary = (
        f"# An Earmark bundle\n\nFormat `{form}`, for {pipeline.sample_rate} Hz audio in blocks of "
        f"{pipeline.resampler.input_samples} samples, with {pipeline.slots} slots. `manifest.json` lists the keywords."
    )
    page = "c" if form == "c" else "exports"
    ending = f"`reference/vectors.json` says what a correct host finds. Earmark's `docs/{page}.md` has the details.\n"
    graphs = _GRAPHS_README.format(loading=_LOADING if pipeline.groups[0].blob_bytes else _BUILT_IN)
    use = {"tables": _TABLES_README, "c": _C_README.format(rate=pipeline.sample_rate)}.get(form, graphs)
    readme = f"{summary}\n\n{use}\n{ending}"
    licences = [file for file in distribution("earmark").files or () if file.name in ("LICENSE", "NOTICE")]
    return {"README.md": readme.encode()} | {file.name: file.read_binary() for file in licences}


def bundle_files(
    form: str, pipeline: Pipeline, keywords: Sequence[Keyword], parts: Sequence[Part], extras: Files, profile: Header
) -> Files:
    """`parts` starts with the listening part."""
    (group,), graphs = pipeline.groups, {name: graph for part in parts for name, graph in part.graphs.items()}
    files = {name: data for part in parts for name, data in part.files.items()} | extras | _notes(form, pipeline)
    listed: list[ListedKeyword] = []
    for number, keyword in enumerate(keywords):
        blobs = [] if form == "tables" or not group.blob_bytes else keyword.blobs()
        own = {f"keywords/{number}-{n}.blob": data for n, data in enumerate(blobs)}
        files |= own
        listed.append(
            {"name": keyword.name, "templates": len(keyword.templates), "members": keyword.members, "blobs": list(own)}
        )
    manifest: Manifest = {
        # Graphs are run alike whatever encoder is in them.
        "version": 1 if group.blob_bytes and form != "tables" else group.model.format_version,
        **cast(MethodFacts, group.manifest()),
        "format": form,
        "base": group.model.id,
        "sample_rate": pipeline.sample_rate,
        "block_samples": pipeline.resampler.input_samples,
        "slots": group.slots,
        "lag_frames": group.timing.lag,
        "delay_s": pipeline.delay_s,
        "storage_bytes": parts[0].storage_bytes,
        "state_bytes": parts[0].state_bytes,
        "state": list(pipeline.blank_state()),
        "table_bytes": table_bytes([group.model], keywords),
        "multiply_adds": {name: graphs[name].multiply_adds for name in ("step", "verify")},
        "keywords": listed,
        "profile": profile,
        "graphs": {name: _ports(graph) for name, graph in graphs.items() if form in RUNS},
        "files": {name: {"bytes": len(data), "crc32": zlib.crc32(data)} for name, data in files.items()},
    }
    return files | {bundle.MANIFEST: manifest_bytes(manifest)}
