"""A picture of what the Spotter heard and why it decided as it did."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from earmark.device.encoders.network import FRAME_S, FRAME_SAMPLES, STRIDE
from earmark.device.formats.files import StrPath, check_output, replacing
from earmark.device.host.stream import Detection
from earmark.device.stages.features import FrontEnd, compress, mel_power
from earmark.device.stages.ops import NUMPY, Array
from earmark.spotting.spotter import Spotter

SIGNATURE = "Earmark"
MAX_COLUMNS = 4000
MAX_LABELS = 60


def check_plot_output(path: StrPath) -> None:
    check_output(path, b"\x89PNG", lambda start: b"tEXtSoftware\0" + SIGNATURE.encode() in start)


class _Columns:
    """A row a frame. Neighbours are merged by their maximum as they come, so that any length fits in memory."""

    def __init__(self) -> None:
        self.rows: list[Array] = []
        self.frames, self.merged = 0, 1

    def extend(self, rows: Array) -> None:
        for row in rows:
            if self.frames % self.merged:
                self.rows[-1] = np.maximum(self.rows[-1], row)
            else:
                if len(self.rows) == MAX_COLUMNS:
                    self.rows, self.merged = list(np.maximum(self.rows[::2], self.rows[1::2])), 2 * self.merged
                self.rows.append(row.copy())
            self.frames += 1

    def times(self) -> Array:
        return np.arange(len(self.rows) + 1) * self.merged * FRAME_S


class Plot:
    """Follows files, end to end, with a Spotter of its own that also reports what it turns down."""

    def __init__(self, keywords: Sequence[StrPath], like: Spotter) -> None:
        self._spotter = Spotter(
            keywords,
            false_alarms_per_hour=like.rates,
            candidates=True,
            on_response=self._add_responses,
            backend=like.backend,
            profile=like.profile,
        )
        self._spectrogram, self._responses = _Columns(), _Columns()
        self._starts: list[tuple[float, str]] = []
        self._candidates: list[Detection] = []
        self._detections: list[Detection] = []

    def _add_responses(self, time_s: float, responses: Array) -> None:
        # The curve lags the audio, so its first frames lie before the file and its last may lie after it.
        frame = round((self._starts[-1][0] + time_s) / FRAME_S) - responses.shape[1]
        self._responses.extend(
            responses.T[max(self._responses.frames - frame, 0) : max(self._spectrogram.frames - frame, 0)]
        )

    def _placed(self, found: Iterable[Detection]) -> list[Detection]:
        offset = self._starts[-1][0]
        return [replace(one, start=one.start + offset, end=one.end + offset) for one in found]

    def following(self, path: Path, chunks: Iterable[Array]) -> Iterator[Array]:
        """Pass a file's chunks through, drawing on them as they go by."""
        front = FrontEnd()
        past = front.silence()
        self._starts.append((self._spectrogram.frames * FRAME_S, path.name))
        for chunk in chunks:
            past, power = mel_power(NUMPY, front, past, np.pad(chunk, (0, -len(chunk) % FRAME_SAMPLES)))
            self._spectrogram.extend(compress(NUMPY, front, power[::STRIDE]))
            self._candidates += self._placed(self._spotter.process(chunk))
            yield chunk
        self._candidates += self._placed(self._spotter.flush())

    def mark(self, detection: Detection) -> None:
        if detection.accepted:
            self._detections += self._placed([detection])

    def _draw_spectrogram(self, axes: Axes) -> None:
        image = np.array(self._spectrogram.rows).T
        extent = (0, self._spectrogram.times()[-1], 0, len(image))
        axes.imshow(image, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=image.max() - 16)
        axes.set(ylabel="mel band")
        for start, name in self._starts[:MAX_LABELS]:
            axes.axvline(start, color="white", linewidth=1)
            axes.text(start, len(image), name.encode(errors="replace").decode(), va="bottom", fontsize=9)
        for detection in self._detections:
            axes.axvspan(detection.start, detection.end, fill=False, edgecolor="cyan", linewidth=1.5)
        for detection in self._detections[:MAX_LABELS]:
            axes.text(detection.start, len(image) - 1, f" {detection.keyword}", va="top", color="cyan", fontsize=9)

    def _draw_responses(self, axes: Axes) -> None:
        curves = axes.plot(self._responses.times()[1:], np.array(self._responses.rows), linewidth=1)
        line = axes.axhline(0, color="black", linestyle="--", linewidth=1)
        axes.legend(
            [*curves, line], [*self._spotter.names, "proposal threshold"], loc="upper left", bbox_to_anchor=(1, 1)
        )
        axes.set(ylabel="response curve")

    def _draw_votes(self, axes: Axes) -> None:
        for index, name in enumerate(self._spotter.names):
            own = [one for one in self._candidates if one.keyword == name]
            faces = [f"C{index}" if one.accepted else "none" for one in own]
            axes.scatter([one.end for one in own], [one.score for one in own], c=faces, edgecolors=f"C{index}")
        for one in sorted(self._candidates, key=lambda candidate: -candidate.score)[:MAX_LABELS]:
            axes.annotate(
                f"{one.votes}/{self._spotter.members[one.keyword]}",
                (one.end, one.score),
                (6, -3),
                textcoords="offset points",
                fontsize=9,
            )
        rates = sorted(set(self._spotter.rates.values()))
        lines = [axes.axhline(-np.log10(rate), color="black", linestyle="--", linewidth=1) for rate in rates]
        axes.legend(lines, [f"threshold: {rate:.3g} false alarms an hour" for rate in rates], loc="best")
        axes.set(ylabel="score and votes", xlabel="seconds")
        axes.margins(y=0.15)

    def save(self, path: StrPath) -> None:
        # Names are text, even with dollar signs in them or letters that the font lacks.
        with rc_context({"text.parse_math": False}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            figure = Figure(figsize=(13, 7), layout="constrained")
            top, middle, bottom = figure.subplots(3, sharex=True)
            self._draw_spectrogram(top)
            self._draw_responses(middle)
            self._draw_votes(bottom)
            top.set_xlim(0, self._spectrogram.times()[-1])
            with replacing(path) as file:
                figure.savefig(file, format="png", dpi=100, metadata={"Software": SIGNATURE})
