"""`measure_footprint`: what listening or enrolment costs here, against a profile's budgets."""

import asyncio
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from earmark.audio import samples
from earmark.audio.decoding import at_rate, decode
from earmark.audio.sources import audio_files
from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError, check_choice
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
from earmark.firmware_profiles.footprint import probe
from earmark.firmware_profiles.footprint.emulation.emulating import check_emulator, emulated
from earmark.firmware_profiles.footprint.replay import file_microphone, replayed
from earmark.firmware_profiles.footprint.report import Emulation, Enrolment, Growth, Listening, Report, Serving
from earmark.firmware_profiles.footprint.verdicts import Host, judged
from earmark.firmware_profiles.profile import Profile
from earmark.spotting.loadout import Loadout, loadout_of
from earmark.spotting.spotter import Spotter, backend_for, figures_for, pipeline_for
from earmark.trainer.aligned.on_device import ROW_S, ROWS, Enroller
from earmark.trainer.base.base_file import Base
from earmark.trainer.enrol.enrolment import enroll
from earmark.trainer.methods import training_of

MODES = ("stdin", "mic", "enroll", "serve", "emulate")
GROWTH = (1, 10, 50)
MICROPHONE_FORMAT = (48_000, 2)
"""The dearest that cheap microphones force."""
_PROBE = f"import sys, {probe.__name__} as probe; probe.main(sys.argv[1])"


class _Probed[T](NamedTuple):
    result: T
    peak_rss_mb: float
    cpu_s: float
    began_at: float
    wall_s: float


def _probe[T](
    folder: Path,
    job: Callable[[], T],
    piped: bytes = b"",
    env: dict[str, str] | None = None,
    on_line: Callable[[bytes], None] | None = None,
) -> _Probed[T]:
    """`job` in a fresh process. Its input, `piped`, ends only once `on_line` has dealt with its first printed line."""
    (file := folder / "job.pickle").write_bytes(pickle.dumps(job))
    command, began = [sys.executable, "-c", _PROBE, str(file)], time.time()
    with (
        open(log := folder / "probe.log", "wb") as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, env=env) as process,
    ):
        if on_line and process.stdout and (line := process.stdout.readline()):
            on_line(line)
        process.communicate(piped)
    if process.returncode:
        last_words = log.read_bytes().decode(errors="replace").strip().splitlines()[-1:]
        raise EarmarkError(*last_words or [f"the measured process died ({process.returncode}); check the free memory"])
    result, peak_rss_mb, cpu_s = pickle.loads(file.read_bytes())
    return _Probed(result, peak_rss_mb, cpu_s, began, time.time() - began)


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


def _listening(folder: Path, paths: list[str], profile: Profile, backend: str | None, microphone: bool) -> Listening:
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
    seconds = len(pcm) / 2 / rate / channels - 1
    job = partial(probe.listen, profile.unlimited().as_data(), seconds, microphone, backend, rate, channels)
    piped, env = (b"", file_microphone(pcm, folder)) if microphone else (pcm, None)

    def grown(count: int) -> Growth:
        copies = _probe(folder, partial(job, *[_example(folder)] * count), piped, env)
        return Growth(count, copies.result.state_bytes, copies.peak_rss_mb, copies.result.cpu_per_audio_s)

    probed, (tables, products) = _probe(folder, partial(job, *paths), piped, env), _inventory(loadout, profile, rate)
    if other := _of_another_method(loadout):
        other.save(folder / "example.kws")
    found, figures = probed.result, figures_for(loadout, profile, rate)
    figures |= {"memory": probed.peak_rss_mb, "cpu": found.cpu_per_audio_s}
    figures["delay"] += found.block_ms["max"]
    return Listening(
        backend=backend,
        sample_rate=rate,
        channels=channels,
        audio_s=found.audio_s,
        block_s=found.block_s,
        votes=found.votes,
        state_bytes=found.state_bytes,
        peak_rss_mb=probed.peak_rss_mb,
        cpu_per_audio_s=found.cpu_per_audio_s,
        block_ms=found.block_ms,
        startup_s=found.ready_at - probed.began_at,
        table_bytes=tables,
        multiply_adds_per_s=round(products["step"] / found.block_s + products["verify"] * found.votes / found.audio_s),
        growth=[grown(count) for count in GROWTH],
        budgets=judged(profile, figures, Host.here(), backend, enrolment=False),
    )


def _serving(folder: Path, paths: list[str], profile: Profile, backend: str | None, clients: int) -> Serving:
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
    outcomes = list[load_clients.Outcome]()

    def load(uri: bytes) -> None:
        outcomes.append(asyncio.run(load_clients.stream(int(uri.rpartition(b":")[2]), pcm, clients)))

    probed = _probe(folder, partial(probe.serve, served, profile.unlimited().as_data(), backend), on_line=load)
    (outcome,), state_bytes = outcomes, clients * pipeline_for(loadout, profile, SAMPLE_RATE).state_bytes
    figures = figures_for(loadout, profile, SAMPLE_RATE)
    figures |= {"state": state_bytes / 1e3, "memory": probed.peak_rss_mb, "cpu": probed.result.cpu_share}
    figures["delay"] += 1e3 * outcome.worst_lag_s
    return Serving(
        backend=backend,
        clients=clients,
        audio_s=len(pcm) / 2 / SAMPLE_RATE,
        state_bytes=state_bytes,
        detections_each=len(wanted),
        clients_complete=outcome.heard.count(wanted),
        worst_lag_ms=1e3 * outcome.worst_lag_s,
        worst_describe_ms=1e3 * outcome.worst_describe_s,
        pinned=probed.result.pinned,
        cpu_share=probed.result.cpu_share,
        peak_rss_mb=probed.peak_rss_mb,
        cpu_s=probed.cpu_s,
        wall_s=probed.wall_s,
        startup_s=probed.result.ready_at - probed.began_at,
        budgets=judged(profile, figures, Host.here(), backend, enrolment=False),
    )


def _enrolled(profile: Profile, probed: _Probed[None], backend: str, stored: Path, state_bytes: int) -> Enrolment:
    storage_bytes = stored.stat().st_size
    figures = {"storage": storage_bytes / 1e3, "state": state_bytes / 1e3}
    figures |= {"memory": probed.peak_rss_mb, "cpu": probed.cpu_s / probed.wall_s, "delay": probed.wall_s * 1e3}
    budgets = judged(profile, figures, Host.here(), None, enrolment=True)
    return Enrolment(probed.peak_rss_mb, probed.cpu_s, probed.wall_s, backend, storage_bytes, state_bytes, budgets)


def _by_graph(folder: Path, profile: Profile, graph: Path, rate: int) -> Enrolment:
    """Every row is filled, which takes the most memory."""
    takes = [at_rate(decode(path), rate) for path in audio_files(samples.TAKES)]
    wanted, unwanted = ([folder / f"{kind}-{row}.f32" for row in range(ROWS)] for kind in ("takes", "negatives"))
    for row in range(ROWS):
        take = takes[row % len(takes)].copy()
        take.resize(ROW_S * rate, refcheck=False)
        take.tofile(wanted[row])
        take[::-1].tofile(unwanted[row])
    probed = _probe(folder, partial(probe.enroll_by_graph, str(graph), wanted, unwanted))
    return _enrolled(profile, probed, "onnxruntime", graph, 2 * ROWS * take.nbytes)


def _enrolment(folder: Path, paths: list[str], profile: Profile, backend: str | None) -> Enrolment:
    loadout = loadout_of(paths)
    other = _of_another_method(loadout)
    method = other.method if other else method_name(loadout.bundle.manifest if loadout.bundle else {})
    if (bundle := loadout.bundle) is not None and ENROLL in bundle.manifest["files"]:
        bundle.read(ENROLL)
        return _by_graph(folder, profile, bundle.folder / ENROLL, bundle.manifest["sample_rate"])
    wants_graph = backend == "onnxruntime" or (backend is None and profile.hardware.runtime != "python")
    if method == DEFAULT_METHOD and wants_graph:
        backends.choose(["onnxruntime"])
        (folder / ENROLL).write_bytes(contents.enrolment_part(Enroller(Base.load(), 48_000)).files[ENROLL])
        return _by_graph(folder, profile, folder / ENROLL, 48_000)
    if backend not in (None, "numpy"):
        raise EarmarkError(f"enrolment does not run on {backend}; choose numpy, or onnxruntime for the default method")
    probed = _probe(folder, partial(probe.enroll, str(samples.TAKES), str(folder / "word.kws"), method))
    state_bytes = sum(decode(path).nbytes for path in audio_files(samples.TAKES))
    return _enrolled(profile, probed, "numpy", training_of(method).BUNDLED, state_bytes)


def _emulation(folder: Path, paths: list[str], profile: Profile, backend: str | None) -> Emulation:
    if backend is not None:
        raise EarmarkError("what is emulated is the C export, which has no back end; leave out --backend")
    check_emulator(profile)
    loadout = loadout_of(paths or [_example(folder)])
    if loadout.bundle:
        raise EarmarkError(f"{loadout.bundle.folder}: a bundle cannot be emulated; give .kws files")
    return emulated(folder / "export", loadout.keywords, profile)


@checked
def measure_footprint(
    keywords: Paths = (),
    *,
    profile: Profile | StrPath,
    mode: str | None = None,
    backend: str | None = None,
    clients: int | None = None,
) -> dict[str, Any]:
    """Measure `.kws` files or a bundle, or else the demo's keyword. docs/profiles.md describes the result."""
    return report_on(keywords, profile, mode, backend, clients).as_data()


def report_on(
    keywords: Paths, profile: Profile | StrPath, mode: str | None, backend: str | None, clients: int | None
) -> Report:
    device, paths = Profile.load(profile), [str(path) for path in listed(keywords)]
    if mode is None:
        mode = "emulate" if device.is_microcontroller else "stdin"
    check_choice("mode", mode, MODES)
    if device.is_microcontroller and mode != "emulate":
        raise EarmarkError(f"the {device.name} profile is for a microcontroller, which is emulated; leave out --mode")
    if clients is not None and mode != "serve":
        raise EarmarkError(f"the {mode} mode has no clients; add --mode serve, or leave out --clients")
    if sys.platform == "win32":
        raise EarmarkError("the profiler cannot read peak memory on Windows; run it on Linux or macOS")
    device = loadout_of(paths).binding(device)
    found: Listening | Serving | Enrolment | Emulation
    with tempfile.TemporaryDirectory() as temporary:
        if mode == "enroll":
            found = _enrolment(Path(temporary), paths, device, backend)
        elif mode == "emulate":
            found = _emulation(Path(temporary), paths, device, backend)
        elif mode == "serve":
            found = _serving(Path(temporary), paths, device, backend, 1 if clients is None else clients)
        else:
            found = _listening(Path(temporary), paths, device, backend, microphone=mode == "mic")
    return Report(device.name, mode, Host.here(), found)
