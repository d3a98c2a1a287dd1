"""An evaluation as one HTML page, with curves, and the worst mistakes to listen to."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np

from earmark.device.formats.files import StrPath
from earmark.evaluate.labels.recordings import commonest
from earmark.evaluate.reports.page import COLOURS, Html, audio_clip, curve, table, tag, write_page
from earmark.evaluate.reports.text import notes_on, rows_of, tables_of, title_of
from earmark.evaluate.results import Evaluation, Measures, Result
from earmark.evaluate.tally import UNHEARD, Mistake

TITLE = "Earmark evaluation"
CONTEXT_S, POINT_CONTEXT_S, MAX_CLIP_S = 0.5, 1.5, 6.0
Clips = Mapping[tuple[float | None, Mistake], Html]
"""By SNR and mistake."""


def _span(mistake: Mistake) -> tuple[float, float]:
    context_s = CONTEXT_S if mistake.end > mistake.start else POINT_CONTEXT_S
    start = max(mistake.start - context_s, 0)
    return start, min(mistake.end + context_s, start + MAX_CLIP_S)


def _clips(evaluation: Evaluation) -> Clips:
    """As the keywords heard them, noise included."""
    wanted, clips = defaultdict[tuple[Path, float | None], list[Mistake]](list), {}
    for result in evaluation.results:
        for mistake in result.worst_misses + result.worst_false_hits:
            wanted[mistake.file, result.snr_db].append(mistake)
    for (file, snr_db), mistakes in wanted.items():
        excerpts = evaluation.recordings[file].clips([_span(mistake) for mistake in mistakes], snr_db)
        for mistake, samples in zip(mistakes, excerpts, strict=True):
            clips[snr_db, mistake] = audio_clip(samples / np.abs(samples).max(initial=1))
    return clips


def _curves(named: Mapping[str, Measures]) -> Iterator[Html]:
    """No more lines in a drawing than there are colours."""
    remaining = iter(named.items())
    while group := dict(islice(remaining, len(COLOURS))):
        tradeoffs = {name: (c.false_alarms_per_hour, c.misses) for name, one in group.items() if (c := one.tradeoff)}
        if tradeoffs:
            # After a keyword's last hit its misses stay as they are.
            right = max(10, *(rates[-1] for rates, _ in tradeoffs.values()))
            lines = {name: (np.append(x, right), np.append(y, y[-1])) for name, (x, y) in tradeoffs.items()}
            yield curve(lines, "False alarms an hour", "Missed", log_x=True)
        if rocs := {name: roc for name, one in group.items() if (roc := one.roc)}:
            yield curve({name: (100 * x, y) for name, (x, y) in rocs.items()}, "Other audio accepted, %", "Found")


def _mistakes(title: str, mistakes: list[Mistake], snr_db: float | None, clips: Clips) -> Iterator[Html]:
    def row(one: Mistake) -> list[str]:
        score = "never proposed" if one.score == UNHEARD else f"{one.score:.2f}"
        verdict, when = "accepted" if one.accepted else "not accepted", f"{one.start:.2f} to {one.end:.2f} s"
        return [clips[snr_db, one], one.keyword, score, verdict, when, str(one.file)]

    yield tag("h3", title)
    header = ["audio", "keyword", "score", "at the dial", "time", "file"]
    yield table(header, map(row, mistakes)) if mistakes else tag("p", "None.")


def _section(result: Result, clips: Clips) -> Iterator[Html]:
    yield tag("h2", title_of(result))
    yield from (table(header, rows) for header, *rows in tables_of(result))
    yield from _curves(rows_of(result))
    yield from _mistakes("The worst misses", result.worst_misses, result.snr_db, clips)
    yield from _mistakes("The strongest false hits", result.worst_false_hits, result.snr_db, clips)


def write_report(evaluation: Evaluation, path: StrPath) -> None:
    parts, clips = [tag("p", note) for note in notes_on(evaluation)], _clips(evaluation)
    if evaluation.other_labels:
        parts.append(
            tag("p", f"Labels that name no keyword, and count as other speech: {commonest(evaluation.other_labels)}.")
        )
    if len(evaluation.results) > 1:
        parts += [tag("h2", "Side by side"), *_curves({title_of(one): one.overall for one in evaluation.results})]
    write_page(path, TITLE, *parts, *(part for one in evaluation.results for part in _section(one, clips)))
