"""`measure_footprint`: what listening or enrolment costs here, against a profile's budgets."""

import asyncio
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from earmark.audio import samples
from earmark.audio.decoding import at_rate, decode
from earmark.audio.sources import audio_files
from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.bundle import ENROLL
from earmark.device.formats.files import Paths, StrPath
from earmark.device.formats.keyword import Keyword
from earmark.device.host.assembly import listed
from earmark.device.host.chunks import as_pcm
from earmark.device.host.microphone import load_sounddevice
from earmark.device.methods.registry import DEFAULT_METHOD, method_name
from earmark.device.stages.features import SAMPLE_RATE
from earmark.export import contents, reference
from earmark.export.backends import choice as backends
from earmark.export.graphs.recorder import record
from earmark.firmware_profiles.footprint.probe import Figures
from earmark.firmware_profiles.footprint.replay import file_microphone, replayed
from earmark.firmware_profiles.footprint.verdicts import Host, judged
from earmark.firmware_profiles.profile import Profile
from earmark.spotting.loadout import Loadout, loadout_of
from earmark.spotting.spotter import Spotter, backend_for, figures_for, pipeline_for
from earmark.trainer.aligned.on_device import ROW_S, ROWS, Enroller
from earmark.trainer.base.base_file import Base
from earmark.trainer.enrol.enrolment import enroll
from earmark.trainer.methods import training_of

MODES = ("stdin", "mic", "enroll", "serve")
GROWTH = (1, 10, 50)
MICROPHONE_FORMAT = (48_000, 2)
"""The dearest that cheap microphones force."""


def _command(folder: Path, job: str, arguments: Figures) -> list[str]:
    (folder / "job.json").write_text(json.dumps(arguments))
    return [sys.executable, "-m", "earmark.firmware_profiles.footprint.probe", job, str(folder / "job.json")]


def _probe(folder: Path, job: str, arguments: Figures, **options: Any) -> Figures:
    command, began = _command(folder, job, arguments), time.time()
    return _figures(subprocess.run(command, capture_output=True, check=False, **options), began)


def _probe_server(folder: Path, arguments: Figures, load: Callable[[int], Figures]) -> Figures:
    """`load` is given the port, and the server is stopped when it returns."""
    command, began = _command(folder, "serve", arguments), time.time()
    with (
        open(log := folder / "server.log", "wb") as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors) as server,
    ):
        uri = server.stdout.readline() if server.stdout else b""
        found = load(int(uri.rpartition(b":")[2])) if uri else {}
        output, _ = server.communicate()
    return found | _figures(subprocess.CompletedProcess(command, server.returncode, output, log.read_bytes()), began)


def _figures(done: subprocess.CompletedProcess[bytes], began: float) -> Figures:
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().splitlines()[-1:]
        raise EarmarkError(*last_words or [f"the measured process died ({done.returncode}); check the free memory"])
    figures: Figures = json.loads(done.stdout) | {"wall_s": time.time() - began}
    return figures | ({"startup_s": figures.pop("ready") - began} if "ready" in figures else {})


def _example(folder: Path) -> str:
    if not (path := folder / "example.kws").exists():
        enroll(samples.KEYWORD, samples.TAKES).save(path)
    return str(path)


def _of_another_method(loadout: Loadout) -> Keyword | None:
    """The demo's keyword stands for those of the default method, but not for such a one."""
    return next((keyword for keyword in loadout.keywords if keyword.method != DEFAULT_METHOD), None)


def _inventory(loadout: Loadout, profile: Profile, rate: int) -> tuple[dict[str, int], dict[str, int]]:
    """The bytes of each table, and the multiply-adds of each stage."""
    if loadout.graphs:
        return loadout.graphs.manifest["table_bytes"], loadout.graphs.manifest["multiply_adds"]
    pipeline = pipeline_for(loadout, profile, rate)
    graphs, models = record(pipeline.listening, pipeline.blank_values()), {g.model.id: g.model for g in pipeline.groups}
    return contents.table_bytes([*models.values()], loadout.keywords), {k: g.multiply_adds for k, g in graphs.items()}


def _listening(folder: Path, paths: list[str], profile: Profile, backend: str | None, microphone: bool) -> Figures:
    if microphone:
        if sys.platform != "linux":
            raise EarmarkError("--mode mic replays through ALSA, which only Linux has; use --mode stdin")
        load_sounddevice()
    loadout = loadout_of(paths)
    if not (loadout.keywords or loadout.blobs):
        paths = [*paths, str(loadout.bundle.folder / reference.BLOB) if loadout.bundle else _example(folder)]
        loadout = loadout_of(paths)
    backend, (rate, channels) = backend_for(loadout, profile, backend), MICROPHONE_FORMAT
    if loadout.graphs or not microphone:
        rate, channels = loadout.bundle.manifest["sample_rate"] if loadout.bundle else SAMPLE_RATE, 1
    pcm = replayed(samples.SPEECH, rate, channels)
    job = {"profile": profile.unlimited().as_data(), "seconds": len(pcm) / 2 / rate / channels - 1}
    job |= {"microphone": microphone, "backend": backend, "sample_rate": rate, "channels": channels}
    source = {"env": file_microphone(pcm, folder), "input": b""} if microphone else {"input": pcm}

    def run(keywords: list[str]) -> Figures:
        return _probe(folder, "listen", job | {"keywords": keywords}, **source)

    found, (tables, products) = run(paths), _inventory(loadout, profile, rate)
    if other := _of_another_method(loadout):
        other.save(folder / "example.kws")
    growth = {count: run([_example(folder)] * count) for count in GROWTH}
    figures = figures_for(loadout, profile, rate)
    figures |= {"memory": found["peak_rss_mb"], "cpu": found["cpu_per_audio_s"]}
    figures["delay"] += found["block_ms"]["max"]
    per_s = products["step"] / found["block_s"] + products["verify"] * found["votes"] / found["audio_s"]
    costs = ("state_bytes", "peak_rss_mb", "cpu_per_audio_s")
    return {
        "backend": backend,
        "sample_rate": rate,
        "channels": channels,
        **{key: found[key] for key in ("audio_s", "block_s", "votes", *costs, "block_ms", "startup_s")},
        "table_bytes": tables,
        "multiply_adds_per_s": round(per_s),
        "growth": [{"keywords": count} | {key: own[key] for key in costs} for count, own in growth.items()],
        "budgets": judged(profile, figures, Host.here(), backend, enrolment=False),
    }


def _serving(folder: Path, paths: list[str], profile: Profile, backend: str | None, clients: int) -> Figures:
    # These need the `pi` extra, which the other modes can do without.
    from earmark.firmware_profiles.footprint import load_clients
    from earmark.server.connections import MAX_CLIENTS

    if not 1 <= clients < MAX_CLIENTS:
        cause = f"the server takes {MAX_CLIENTS} clients, and the profiler needs one itself"
        raise EarmarkError(f"{cause}; give 1 to {MAX_CLIENTS - 1}")
    loadout = loadout_of(paths := paths or [_example(folder)])
    if loadout.bundle:
        raise EarmarkError(f"{loadout.bundle.folder}: the server takes no bundles or folders here; give .kws files")
    (served := folder / "keywords").mkdir()
    names = [keyword.name for keyword in loadout.keywords]
    for number, path in enumerate(paths):
        if names[number] in names[:number]:
            raise EarmarkError(f"{path}: a server takes one keyword named {names[number]!r}; leave this one out")
        shutil.copyfile(path, served / f"{number}.kws")
    backend, pcm = backend_for(loadout, profile, backend), as_pcm(decode(samples.SPEECH))
    wanted = load_clients.expected(Spotter(loadout.keywords, backend=backend, profile=profile.unlimited()), pcm)

    def load(port: int) -> Figures:
        outcome = asyncio.run(load_clients.stream(port, pcm, clients))
        return {
            "detections_each": len(wanted),
            "clients_complete": outcome.heard.count(wanted),
            "worst_lag_ms": 1e3 * outcome.worst_lag_s,
            "worst_describe_ms": 1e3 * outcome.worst_describe_s,
        }

    found = _probe_server(
        folder, {"folder": str(served), "profile": profile.unlimited().as_data(), "backend": backend}, load
    )
    state_bytes = clients * pipeline_for(loadout, profile, SAMPLE_RATE).state_bytes
    figures = figures_for(loadout, profile, SAMPLE_RATE)
    figures |= {"state": state_bytes / 1e3, "memory": found["peak_rss_mb"], "cpu": found["cpu_share"]}
    figures["delay"] += found["worst_lag_ms"]
    return {
        "backend": backend,
        "clients": clients,
        "audio_s": len(pcm) / 2 / SAMPLE_RATE,
        "state_bytes": state_bytes,
        **found,
        "budgets": judged(profile, figures, Host.here(), backend, enrolment=False),
    }


def _by_graph(folder: Path, graph: Path, rate: int) -> Figures:
    """Every row is filled, which takes the most memory."""
    takes = [at_rate(decode(path), rate) for path in audio_files(samples.TAKES)]
    rows = {kind: [str(folder / f"{kind}-{row}.f32") for row in range(ROWS)] for kind in ("takes", "negatives")}
    for row in range(ROWS):
        take = takes[row % len(takes)].copy()
        take.resize(ROW_S * rate, refcheck=False)
        take.tofile(rows["takes"][row])
        take[::-1].tofile(rows["negatives"][row])
    found = _probe(folder, "enroll_by_graph", {"graph": str(graph), **rows})
    return found | {
        "backend": "onnxruntime",
        "storage_bytes": graph.stat().st_size,
        "state_bytes": 2 * ROWS * take.nbytes,
    }


def _enrolment(folder: Path, paths: list[str], profile: Profile, backend: str | None) -> Figures:
    loadout = loadout_of(paths)
    other = _of_another_method(loadout)
    method = other.method if other else method_name(loadout.bundle.manifest if loadout.bundle else {})
    if (bundle := loadout.bundle) is not None and ENROLL in bundle.manifest["files"]:
        bundle.read(ENROLL)
        found = _by_graph(folder, bundle.folder / ENROLL, bundle.manifest["sample_rate"])
    elif method == DEFAULT_METHOD and (
        backend == "onnxruntime" or (backend is None and profile.hardware.runtime != "python")
    ):
        backends.choose(["onnxruntime"])
        (folder / ENROLL).write_bytes(contents.enrolment_part(Enroller(Base.load(), 48_000)).files[ENROLL])
        found = _by_graph(folder, folder / ENROLL, 48_000)
    elif backend in (None, "numpy"):
        job = {"takes": str(samples.TAKES), "output": str(folder / "word.kws"), "method": method}
        found = _probe(folder, "enroll", job)
        state = sum(decode(path).nbytes for path in audio_files(samples.TAKES))
        found |= {"backend": "numpy", "storage_bytes": training_of(method).BUNDLED.stat().st_size, "state_bytes": state}
    else:
        raise EarmarkError(f"enrolment does not run on {backend}; choose numpy, or onnxruntime for the default method")
    figures = {"storage": found["storage_bytes"] / 1e3, "state": found["state_bytes"] / 1e3}
    figures |= {"memory": found["peak_rss_mb"], "cpu": found["cpu_s"] / found["wall_s"], "delay": found["wall_s"] * 1e3}
    return found | {"budgets": judged(profile, figures, Host.here(), None, enrolment=True)}


@checked
def measure_footprint(
    keywords: Paths = (),
    *,
    profile: Profile | StrPath,
    mode: str = "stdin",
    backend: str | None = None,
    clients: int | None = None,
) -> Figures:
    """Measure `.kws` files or a bundle, or else the demo's keyword. docs/profiles.md describes the result."""
    if mode not in MODES:
        raise EarmarkError(f"there is no mode {mode!r}; choose from {', '.join(MODES)}")
    if clients is not None and mode != "serve":
        raise EarmarkError(f"the {mode} mode has no clients; add --mode serve, or leave out --clients")
    if sys.platform == "win32":
        raise EarmarkError("the profiler cannot read peak memory on Windows; run it on Linux or macOS")
    device, paths = Profile.load(profile), [str(path) for path in listed(keywords)]
    device = loadout_of(paths).binding(device)
    with tempfile.TemporaryDirectory() as temporary:
        if mode == "enroll":
            found = _enrolment(Path(temporary), paths, device, backend)
        elif mode == "serve":
            found = _serving(Path(temporary), paths, device, backend, 1 if clients is None else clients)
        else:
            found = _listening(Path(temporary), paths, device, backend, microphone=mode == "mic")
    return {"profile": device.name, "mode": mode, "host": Host.here()._asdict()} | found
