"""A folder of enrolment takes and labelled streams, and the figures that detections on it give.

`manifest.json` has `streams`, each a list of (start, stop, word) for NAME.wav, and `enrolments`, each with a
folder `name`, a `word` and `tests` that map a condition to a stream. The stream `background` holds no keyword.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import earmark
from earmark.device.features import SAMPLE_RATE
from earmark.device.ops import Array
from earmark.trainer.audio import decode

CHUNK_SAMPLES = 1280
SAME_EVENT_S = 1.5
TIME_TOLERANCE_S, DELAY_LIMIT_S = 0.15, 0.5
Figures = dict[str, dict[str, list[float]]]
"""For each figure and condition, its value on each keyword or utterance."""


class Heard(NamedTuple):
    detection: earmark.Detection
    consumed_s: float


class Enrolment(NamedTuple):
    name: str
    word: str
    tests: dict[str, str]


def hear(samples: Array, keywords: Sequence[earmark.Keyword], candidates: bool) -> dict[str, list[Heard]]:
    spotter, heard = earmark.Spotter(keywords, candidates=candidates), defaultdict(list)
    for start in range(0, len(samples) + CHUNK_SAMPLES, CHUNK_SAMPLES):
        chunk = samples[start : start + CHUNK_SAMPLES]
        for detection in spotter.process(chunk) if len(chunk) else spotter.flush():
            heard[detection.keyword].append(Heard(detection, (start + len(chunk)) / SAMPLE_RATE))
    return heard


def _one_alarm_threshold(background: list[Heard]) -> float:
    ranked = sorted((one.detection for one in background), key=lambda detection: -detection.score)
    return next((d.score for d in ranked if abs(d.end - ranked[0].end) >= SAME_EVENT_S), -np.inf)


def _timing(heard: Heard, clean: Array, start_s: float, stop_s: float) -> Iterator[tuple[str, float]]:
    """The word lasts from the first to the last 20 ms of the clean clip that is within so many dB of the loudest."""
    clip = clean[int(start_s * SAMPLE_RATE) : int(stop_s * SAMPLE_RATE)]
    level_db = 10 * np.log10((clip[: len(clip) // 320 * 320].reshape(-1, 320) ** 2).mean(1) + 1e-12)
    level_db -= level_db.max()
    # Clips last a second; what follows is the silence set between them.
    quiet_room = np.quantile(level_db[: round(1 / 0.02)], 0.1) < -40
    for within_db in (20, 30):
        first, last = start_s + (np.flatnonzero(level_db > -within_db)[[0, -1]] + [0, 1]) * 0.02
        on_time = 100 * (max(abs(heard.detection.start - first), abs(heard.detection.end - last)) <= TIME_TOLERANCE_S)
        yield f"start and end within 150 ms (word = {within_db} dB), %", on_time
        yield f"event within 500 ms (word = {within_db} dB), %", 100 * (heard.consumed_s - last <= DELAY_LIMIT_S)
        yield f"mean delay (word = {within_db} dB), ms", 1000 * (heard.consumed_s - last)
        if quiet_room:
            yield f"start and end within 150 ms (word = {within_db} dB, clip's own noise below 40 dB), %", on_time


class LabelledSet:
    def __init__(self, folder: Path, every: int = 1) -> None:
        manifest = json.loads((folder / "manifest.json").read_text())
        self.folder, self.spans = folder, manifest["streams"]
        self.enrolments = [Enrolment(**enrolment) for enrolment in manifest["enrolments"][::every]]

    def enrol(self, base: earmark.Base | earmark.HistogramBase, **options: Any) -> dict[str, earmark.Keyword]:
        options |= {"base": base, "method": base.model.method}
        return {one.name: earmark.enroll(one.name, self.folder / one.name, **options) for one in self.enrolments}

    def _by_clip(self, stream: str, heard: list[Heard]) -> list[list[Heard]]:
        return [[one for one in heard if start <= one.detection.end < stop] for start, stop, _ in self.spans[stream]]

    def _alone(self, stream: str, word: str, heard: list[Heard], floor: float) -> Iterator[tuple[str, float]]:
        clips = self._by_clip(stream, heard)
        is_word = np.array([said == word for _, _, said in self.spans[stream]])
        best = np.array([max((one.detection.score for one in clip), default=-np.inf) for clip in clips])
        fired = np.array([sum(one.detection.accepted for one in clip) for clip in clips])
        others = np.sort(best[~is_word])[::-1]
        yield "missed, %", 100 * np.mean(best[is_word] <= max(floor, others[len(others) // 100]))
        yield "missed at the default, %", 100 * np.mean(fired[is_word] == 0)
        yield "other words accepted, %", 100 * np.mean(fired[~is_word] > 0)
        yield "two events for one utterance, %", 100 * np.mean(fired[is_word] > 1)
        yield "proposed by the first stage, %", 100 * np.mean(best[is_word] > -np.inf)

    def _together(self, stream: str, word: str, heard: list[Heard], clean: Array | None) -> Iterator[tuple[str, float]]:
        for (start, stop, said), clip in zip(self.spans[stream], self._by_clip(stream, heard), strict=True):
            if said == word:
                yield "missed at the default, loaded together, %", 100 * (not clip)
            if said == word and clip and clean is not None:
                yield from _timing(clip[0], clean, start, stop - 0.1)

    def _tested(self, keywords: dict[str, earmark.Keyword], floors: dict[str, float], figures: Figures) -> None:
        for condition, stream in sorted({test for one in self.enrolments for test in one.tests.items()}):
            users = [one for one in self.enrolments if one.tests.get(condition) == stream]
            samples, quiet = decode(self.folder / f"{stream}.wav"), stream.replace("noisy", "quiet")
            clean = decode(self.folder / f"{quiet}.wav") if quiet in self.spans else None
            alone = hear(samples, [keywords[one.name] for one in users], candidates=True)
            # Two enrolments of one word would only take detections from each other, so they never share a Spotter.
            teams: dict[int, list[Enrolment]] = defaultdict(list)
            for index, one in enumerate(users):
                teams[sum(earlier.word == one.word for earlier in users[:index])].append(one)
            for team in teams.values():
                together = hear(samples, [keywords[one.name] for one in team], candidates=False)
                for name, word, _ in team:
                    for figure, value in (
                        *self._alone(stream, word, alone[name], floors[name]),
                        *self._together(stream, word, together[name], clean),
                    ):
                        figures[figure][condition].append(value)

    def measure(self, keywords: dict[str, earmark.Keyword]) -> Figures:
        figures: Figures = defaultdict(lambda: defaultdict(list))
        samples = decode(self.folder / "background.wav")
        background, hours = hear(samples, list(keywords.values()), candidates=True), len(samples) / SAMPLE_RATE / 3600
        self._tested(keywords, {name: _one_alarm_threshold(background[name]) for name in keywords}, figures)
        for name in keywords:
            alarms = sum(one.detection.accepted for one in background[name])
            figures["false alarms per keyword-hour"]["background"].append(alarms / hours)
            figures["proposals per keyword-hour"]["background"].append(len(background[name]) / hours)
        return figures
