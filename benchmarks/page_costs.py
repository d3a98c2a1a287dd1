"""CPU, memory and size, of Earmark and its peers."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.footprint import HOURS
from benchmarks.page_accuracy import EARMARK, Estimate, Results, resampled_means
from benchmarks.paper.results import table
from benchmarks.peers.host import PEERS
from benchmarks.speed import CHEAPEST_PEER, COUNTS, ONE, TEN
from earmark.device.host.backend import BACKENDS
from earmark.evaluate.figures import TAILS

CPU = {case: f"CPU, {case}, % of a core" for case in COUNTS}
RSS = "Peak RSS, MB"
SIZES = {"keyword_bytes": "Each keyword", "listening_bytes": "Models to hear one", "installed_bytes": "Installed"}


def _label(engine: str) -> str:
    return engine if engine in PEERS else f"{EARMARK}, `{engine}`"


def _size(count: float) -> str:
    return f"{count / 1e3:.0f} KB" if count < 1e6 else f"{count / 1e6:.1f} MB"


def _ratio(turns: Sequence[float], others: Sequence[float]) -> Estimate:
    low, high = np.quantile(resampled_means(turns) / resampled_means(others), TAILS)
    return Estimate(float(np.mean(turns) / np.mean(others)), low, high)


def _cpu_percent(results: Results, case: str) -> dict[str, float]:
    return {engine: 100 * float(np.mean(cases[case])) for engine, cases in results["speed"]["costs"].items()}


def _rss_mb(results: Results) -> dict[str, float]:
    ours = {backend: peaks["stdin"][0] for backend, peaks in results["memory"]["listening_mb"].items()}
    return ours | {name: peer["listening_mb"] for name, peer in results["memory"]["peers"].items()}


def _sizes(results: Results) -> dict[str, dict[str, float]]:
    """A `.kws` file holds all that listening needs, and a blob what each further keyword needs."""
    memory = results["memory"]
    ours = memory | {"keyword_bytes": memory["blob_bytes"], "listening_bytes": memory["kws_bytes"]}
    return {EARMARK: ours, **memory["peers"]}


def cpu(results: Results) -> Iterator[str]:
    costs, one, ten = results["speed"]["costs"], _cpu_percent(results, ONE), _cpu_percent(results, TEN)
    yield table(
        ["In speech", f"{ONE}, % of a core", f"Times {CHEAPEST_PEER}'s", f"{TEN}, % of a core", "Times its own for 1"],
        (
            [
                _label(engine),
                f"{one[engine]:.3f}",
                _ratio(cases[ONE], costs[CHEAPEST_PEER][ONE]).text(2),
                f"{ten[engine]:.3f}",
                _ratio(cases[TEN], cases[ONE]).text(2),
            ]
            for engine, cases in costs.items()
        ),
    )
    yield table(
        ["Quiet room, times the cost in speech", *(f"`{backend}`" for backend in BACKENDS)],
        (
            [room, *(_ratio(costs[backend][room], costs[backend][ONE]).text(2) for backend in BACKENDS)]
            for room in costs[BACKENDS[0]]
            if room not in COUNTS
        ),
    )


def footprints(results: Results) -> Iterator[str]:
    memory, rss, endurance = results["memory"], _rss_mb(results), results["endurance"]["listening_mb"]
    peaks = {EARMARK: f"{rss['numpy']:.1f} on `numpy`"} | {name: f"{rss[name]:.1f}" for name in PEERS}
    yield table(
        ["One keyword", RSS, *SIZES.values()],
        ([name, peaks[name], *(_size(own[size]) for size in SIZES)] for name, own in _sizes(results).items()),
    )
    stereo = "At 48 kHz stereo"
    yield table(
        ["Back end", "`--stdin`", stereo, "Microphone", stereo, f"After a minute of audio, and after {HOURS} hours"],
        (
            [
                f"`{backend}`",
                *(f"{peak:.1f}" for peak in (*own["stdin"], *own["microphone"])),
                "{:.1f}, {:.1f}".format(*endurance[backend]),
            ]
            for backend, own in memory["listening_mb"].items()
        ),
    )
    enrolments = {
        "`earmark enroll`, five takes": memory["enrolling"],
        "`enroll.onnx` at 48 kHz, ten takes and ten negatives, in Python": memory["enrolling_by_graph"],
    }
    yield table(
        ["Enrolling, start-up included", "Time", "Peak RSS"],
        ([name, f"{own['wall_s']:.1f} s", f"{own['peak_rss_mb']:.0f} MB"] for name, own in enrolments.items()),
    )
    files = {
        "The four listening graphs: ONNX at 48 kHz, TFLite at 44.1 kHz": memory["graph_bytes"].values(),
        "`enroll.onnx`": [memory["enrolling_by_graph"]["storage_bytes"]],
        "The package's data": [memory["data_bytes"]],
    }
    yield table(["File", "Size"], ([name, ", ".join(map(_size, sizes))] for name, sizes in files.items()))


def wins(results: Results) -> Iterator[list[str]]:
    """Rows of a measure, the peer that does better on it than some back end, its figure, and Earmark's."""
    measures = [*((CPU[case], _cpu_percent(results, case), 3) for case in COUNTS), (RSS, _rss_mb(results), 1)]
    for name, costs, decimals in measures:
        for peer in PEERS:
            if beaten := [f"{costs[one]:.{decimals}f} on `{one}`" for one in BACKENDS if costs[peer] < costs[one]]:
                yield [name, peer, f"{costs[peer]:.{decimals}f}", ", ".join(beaten)]
    sizes = _sizes(results)
    for size, name in SIZES.items():
        for peer in PEERS:
            if sizes[peer][size] < sizes[EARMARK][size]:
                yield [f"Size: {name.lower()}", peer, _size(sizes[peer][size]), _size(sizes[EARMARK][size])]
