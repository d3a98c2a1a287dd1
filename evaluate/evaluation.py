"""Running keywords, or reading saved hits, over labelled audio."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from earmark.audio.decoding import Samples
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import Paths, StrPath
from earmark.device.host.stream import Detection, StreamHost
from earmark.evaluate.figures import MAX_RESAMPLES, RESAMPLES
from earmark.evaluate.fusion import EVEN_WEIGHT, by_keyword, check_weight, fuse
from earmark.evaluate.labels.label_files import Label, folded
from earmark.evaluate.labels.recordings import LabelledAudio, other_labels, read_recordings
from earmark.evaluate.labels.saved_hits import HitFile, SavedHits
from earmark.evaluate.noise import Noise, check_snr
from earmark.evaluate.playback import Playback
from earmark.evaluate.results import Evaluation, result_of
from earmark.evaluate.tally import TOLERANCE_S, Tally
from earmark.trainer.progress import Progress, quietly

Systems = Mapping[str | None, Sequence[str]]
"""Each system's keywords."""
Hearing = Callable[[Path, Iterable[Samples]], Sequence[Sequence[Detection]]]
"""Gives each system's hits in a recording. It must take all the pieces."""

_log = logging.getLogger("earmark")


def _labels_by_word(recording: LabelledAudio, seconds: float) -> defaultdict[str, list[Label]]:
    by_word = defaultdict[str, list[Label]](list)
    for label in recording.labels:
        if label.start > seconds + TOLERANCE_S:
            raise EarmarkError(
                f"{recording.path}: lasts {seconds:.1f} s, but has a label at {label.start:g}; "
                "give times in seconds, and check that the labels are this recording's"
            )
        by_word[folded(label.word)].append(label)
    return by_word


def _evaluate(
    systems: Systems,
    hear: Hearing,
    recordings: Sequence[LabelledAudio],
    noise: Noise | None,
    snrs_db: Sequence[float],
    resamples: int,
    progress: Progress,
) -> Evaluation:
    if not 0 <= resamples <= MAX_RESAMPLES:
        raise EarmarkError(f"{resamples} resamples are out of range; give 0 to {MAX_RESAMPLES:,}")
    words = {name: folded(name) for names in systems.values() for name in names}
    others, conditions = other_labels(recordings, words), [None, *snrs_db]
    tallies = {(db, system): [Tally(name) for name in systems[system]] for db in conditions for system in systems}
    played, skipped = dict[Path, Playback](), []
    for number, recording in enumerate(recordings):
        progress("listening", number / len(recordings))
        playback = Playback(recording.path, noise, number)
        try:
            heard = [hits for db in conditions for hits in hear(recording.path, playback.pieces(db))]
            labels = _labels_by_word(recording, playback.seconds)
        except EarmarkError as error:
            if not played and number == len(recordings) - 1:
                raise
            # One bad file should not cost the hours spent on the others.
            _log.warning("%s. It is left out", error)
            skipped.append(str(error))
            continue
        played[recording.path] = playback
        for own, hits in zip(tallies.values(), map(by_keyword, heard), strict=True):
            for tally in own:
                tally.add(recording.path, playback.seconds, hits[tally.keyword], labels[words[tally.keyword]])
    progress("listening", 1)
    seconds, results = sum(playback.seconds for playback in played.values()), []
    for number, ((db, system), own) in enumerate(tallies.items()):
        progress("measuring", number / len(tallies))
        results.append(result_of(system, db, own, seconds, resamples))
    progress("measuring", 1)
    return Evaluation(results, played, others, skipped)


def evaluate_spotters(
    first: StreamHost,
    second: StreamHost | None,
    labelled: Paths,
    *,
    background: Paths = (),
    noise: StrPath | None = None,
    snrs_db: Iterable[float] = (),
    weight: float = EVEN_WEIGHT,
    resamples: int = RESAMPLES,
    progress: Progress = quietly,
) -> Evaluation:
    """The Spotters give candidates. `second` has keywords whose names are in `first` too, to be fused with those."""
    check_weight(weight)
    for snr_db in (snrs := list(dict.fromkeys(map(float, snrs_db)))):
        check_snr(snr_db)
    if (noise is None) != (not snrs):
        raise EarmarkError("noise and its SNRs go together; give both, as in --noise cafe.wav --snr 20 10 0")
    spotters = [first, second] if second else [first]
    systems: Systems = {None: first.names}
    if second:
        systems = {"first": first.names, "second": second.names, "fused": second.names}

    def hear(_: Path, pieces: Iterable[Samples]) -> list[list[Detection]]:
        heard: list[list[Detection]] = [[] for _ in spotters]
        for spotter in spotters:
            spotter.reset()
        for piece in pieces:
            for spotter, hits in zip(spotters, heard, strict=True):
                hits += spotter.process(piece)
        heard = [hits + spotter.flush() for spotter, hits in zip(spotters, heard, strict=True)]
        return [*heard, fuse(*heard, weight=weight, false_alarms_per_hour=first.rates)] if second else heard

    recordings = read_recordings(labelled, background, first.names)
    return _evaluate(systems, hear, recordings, None if noise is None else Noise(noise), snrs, resamples, progress)


def evaluate_hits(
    files: Iterable[HitFile],
    labelled: Paths,
    *,
    background: Paths = (),
    resamples: int = RESAMPLES,
    progress: Progress = quietly,
) -> Evaluation:
    """Score the JSON lines that `earmark search` or `earmark detect` wrote."""
    saved = SavedHits(files)
    recordings = read_recordings(labelled, background, saved.keywords)
    saved.settle_words(recordings)
    hits = saved.by_recording(recordings)

    def hear(path: Path, pieces: Iterable[Samples]) -> list[list[Detection]]:
        # Only decoding tells the length for certain: headers are often wrong.
        for _ in pieces:
            pass
        return [hits[path]]

    return _evaluate({None: saved.keywords}, hear, recordings, None, (), resamples, progress)
