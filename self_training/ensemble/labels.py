"""The published self-training: the ensemble labels every segment, and gradient boosting learns from its labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from earmark.audio.decoding import Samples
from earmark.audio.mixing import noise_gain
from earmark.device.errors import EarmarkError
from earmark.device.stages.ops import Array
from earmark.search.segment_features import WINDOWS_S
from earmark.self_training.clips import MOST_OCCURRENCES, MOST_OTHERS, MOST_UNSURE, Best, Clip, Judgement, Labelled
from earmark.self_training.ensemble.classifier import SegmentClassifier
from earmark.self_training.ensemble.members import BOOSTING, Ensemble, Member
from earmark.self_training.ensemble.segments import Segment, middle_segment
from earmark.self_training.labels import DOUBTFUL_SCORE
from earmark.self_training.lessons import Learner
from earmark.self_training.matches import best_scores, encode

FOLDS, MIN_TAKES = 3, 2
POSITIVES = 60
"""The takes get noisy copies until there are about this many."""
NEGATIVES, MIN_NEGATIVES = 100, 10
SNR_DB, GAIN_DB = (10, 35), (-12, 6)
BATCH, MOST_RETRAINED_ON = 500, 1000


def _noisy(samples: Samples, random: np.random.Generator) -> Samples:
    """With noise of a random tilt, at another level."""
    spectrum = np.fft.rfft(random.normal(size=len(samples)))
    noise = np.fft.irfft(spectrum / np.arange(100, 100 + len(spectrum)) ** random.random(), len(samples))
    noise *= noise_gain(samples.var(), noise.var(), random.uniform(*SNR_DB))
    return ((samples + noise) * 10 ** (random.uniform(*GAIN_DB) / 20)).astype(np.float32)


def _unlike(learner: Learner, clips: Sequence[Clip]) -> Array:
    """Which of them the keyword itself is sure are something else."""
    encoded = [encode(learner.network, clip.samples) for clip in clips]
    return best_scores(learner.network, learner.templates, encoded).max(0) < DOUBTFUL_SCORE


def _drawn_negatives(learner: Learner, segments: Iterable[Segment], random: np.random.Generator) -> list[Clip]:
    """The paper had labelled negatives. Segments drawn at random stand in for them."""
    draw = Best[Clip](NEGATIVES)
    for segment in segments:
        draw.add(random.random(), segment.clip)
    clips = draw.ranked()
    if len(kept := [clips[index] for index in np.flatnonzero(_unlike(learner, clips))]) < MIN_NEGATIVES:
        raise EarmarkError(
            f"the unlabelled audio has {len(kept)} stretches of speech that are unlike the keyword, and the ensemble "
            f"needs {MIN_NEGATIVES}; give more audio, or leave out --method"
        )
    return kept


def _examples(
    wanted: list[Samples], unwanted: list[Samples], random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Features, labels and folds. A recording's noisy copies stay in its fold."""
    rows, folds = [], min(FOLDS, len(wanted))
    for label, recordings, copies in ((True, wanted, max(POSITIVES // len(wanted), 1)), (False, unwanted, 1)):
        for number, samples in enumerate(recordings):
            versions = [samples, *(_noisy(samples, random) for _ in range(copies))]
            rows += [(middle_segment(version), label, number % folds) for version in versions]
    features, labels, fold_numbers = map(np.array, zip(*rows, strict=True))
    return features, labels, fold_numbers


def _judged(ensemble: Ensemble, segments: Iterator[Segment]) -> Iterator[tuple[Segment, Judgement, float]]:
    while batch := list(islice(segments, BATCH)):
        shares, confidences = ensemble.judge(np.array([segment.features for segment in batch]))
        for segment, share, confidence in zip(batch, shares, confidences, strict=True):
            yield (
                segment,
                Judgement.KEYWORD if share > 0.5 else Judgement.UNSURE if share else Judgement.OTHER,
                confidence,
            )


def label_segments(
    learner: Learner, segments: Callable[[], Iterator[Segment]], corrections: Sequence[Labelled], weighted: bool
) -> tuple[list[Labelled], SegmentClassifier]:
    """`segments` is gone through twice, so that none need be kept."""
    random = np.random.default_rng(0)
    wanted = [take.samples for voice in learner.voices for take in voice.takes]
    wanted += [one.clip.samples for one in corrections if one.label == Judgement.KEYWORD]
    if len(wanted) < MIN_TAKES:
        raise EarmarkError(f"the ensemble needs at least {MIN_TAKES} takes; give more, or leave out --method")
    unwanted = [one.clip for one in corrections if one.label == Judgement.OTHER]
    unwanted += _drawn_negatives(learner, segments(), random)
    features, labels, folds = _examples(wanted, [clip.samples for clip in unwanted], random)
    ensemble = Ensemble(features, labels, folds, weighted)

    most = {Judgement.KEYWORD: MOST_OCCURRENCES, Judgement.OTHER: MOST_OTHERS, Judgement.UNSURE: MOST_UNSURE}
    best = {label: Best[Clip](count) for label, count in most.items()}
    drawn = {is_keyword: Best[Array](MOST_RETRAINED_ON) for is_keyword in (True, False)}
    corrected = {mark for one in corrections for mark in one.clip.fingerprints}
    for segment, label, confidence in _judged(ensemble, segments()):
        if not (corrected and segment.clip.is_among(corrected)):
            best[label].add(confidence, segment.clip)
            drawn[label == Judgement.KEYWORD].add(random.random(), segment.features)

    yes, no = drawn[True].ranked(), drawn[False].ranked()
    features, labels = np.array([*features, *yes, *no]), np.array([*labels, *[True] * len(yes), *[False] * len(no)])
    final = max((Member(BOOSTING, window) for window in range(len(WINDOWS_S))), key=ensemble.own_f1.__getitem__)
    classifier = SegmentClassifier(
        final.fitted(features, labels.astype(int)),
        WINDOWS_S[final.window],
        features[:, final.window],
        tuple(map(str, ensemble.members)),
        ensemble.f1,
    )
    # An occurrence that was learnt as a negative would make the keyword deaf, so the keyword can object.
    others = best.pop(Judgement.OTHER).ranked()
    clips = [Labelled(clip, label) for label, own in best.items() for clip in own.ranked()]
    return clips + [Labelled(others[n], Judgement.OTHER) for n in np.flatnonzero(_unlike(learner, others))], classifier
