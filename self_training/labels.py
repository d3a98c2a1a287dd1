"""The default labeller. Four judges see each candidate, and it gets a label only if they agree.

1. The keyword's own bag.
2. The candidate's nearest neighbours. A word recurs in hours of audio and a chance resemblance does not, and their
   average is freer of noise and voice than any one of them.
3. The weakest part of the match. A near word fits most of the template well, and one part of it badly.
4. A ridge classifier, fitted to what the first three make of all the other candidates.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.device.formats.int8 import UNIT_STEP, dequantize
from earmark.device.methods.aligned.alignment import ROWS
from earmark.device.methods.aligned.model import Network
from earmark.device.methods.aligned.template import AlignedTemplate
from earmark.device.stages.ops import NUMPY, Array
from earmark.self_training.clips import MOST_OCCURRENCES, MOST_OTHERS, MOST_UNSURE, Clip, Judgement, Labelled
from earmark.self_training.lessons import Learner
from earmark.self_training.matches import best_in_each, encode

SURE_SCORE, DOUBTFUL_SCORE = 2.0, -0.5
"""On the dial's scale. Beyond the first, a higher score says no more."""
REJECTED_SCORE = -0.2
"""Just above where the guard leaves a near word."""
BEHIND_NEIGHBOURS = 1.0
"""A near word's neighbours may be the keyword's occurrences, but it then scores this much less than they do."""
NEIGHBOURS = 4
OWN_SCORE_WEIGHT, WEAKEST_PART_WEIGHT, USUAL_WEAKEST_PART = 0.15, 5.0, 0.8
SUPPORTED, UNSUPPORTED = 0.2, -1.5
PART_ROWS, EVIDENT_WEAKEST_PART = 6, 0.75
OWN_DIP, SHARED_DIP = 0.3, 0.2
"""How far the weakest part's similarity may fall below the whole word's: alone, and averaged with the neighbours."""
RIDGE, RIDGE_YES, RIDGE_NO = 0.3, 0.4, 0.1


class _Verdicts(NamedTuple):
    yes: Array
    no: Array
    support: Array


def _part_fit(aligned: Array, template: AlignedTemplate) -> tuple[Array, Array]:
    """The similarity of each match's weakest part, and how far that lies below the whole's."""
    rows = (aligned * dequantize(NUMPY, template.frames)).sum(-1)
    weakest = sliding_window_view(rows, PART_ROWS, 1).mean(-1).min(1)
    return weakest, rows.mean(1) - weakest


def _neighbours(likeness: Array, count: int) -> Array:
    """Among the first `count`. Some sounds are a little like everything, and they count for less."""
    among = likeness[:count, :count]
    closeness = among - among.mean(0) / 2
    np.fill_diagonal(closeness, closeness.min() - 1)
    return np.argsort(-closeness, 1)[:, : np.clip(count - 1, 1, NEIGHBOURS)]


def _left_out_ridge(likeness: Array, yes: Array, no: Array) -> Array:
    """What a fit to 1 for `yes` and 0 for `no` predicts for each, without having seen it."""
    kernel, used = likeness.astype(float) + 1, yes | no
    inverse = np.linalg.inv(kernel[np.ix_(used, used)] + RIDGE * np.eye(used.sum()))
    duals = inverse @ yes[used]
    predicted = kernel[:, used] @ duals
    predicted[used] = yes[used] - duals / np.diag(inverse)
    return predicted


def _judge(
    network: Network, template: AlignedTemplate, clips: list[Array], truths: Array, takes: list[Array]
) -> _Verdicts:
    """The last of `clips` are the user's, and `truths` says which of them hold the keyword."""
    matches, count, unknown = best_in_each(network, template, clips + takes), len(clips), len(clips) - len(truths)
    flat = matches.features[:, : template.frames.values.size] * UNIT_STEP
    aligned, likeness = flat[:count].reshape(count, ROWS, -1), flat @ flat.T / ROWS
    scores = np.concatenate([matches.scores[:unknown], np.where(truths, SURE_SCORE, -SURE_SCORE)])
    capped, near = scores.clip(-SURE_SCORE, SURE_SCORE), _neighbours(likeness, count)
    weakest, shared_dip = _part_fit(NUMPY.unit_length(aligned + aligned[near].sum(1)), template)
    support = capped[near].mean(1) + OWN_SCORE_WEIGHT * capped + WEAKEST_PART_WEIGHT * (weakest - USUAL_WEAKEST_PART)
    liked = scores >= (scores[near].mean(1) - BEHIND_NEIGHBOURS).clip(DOUBTFUL_SCORE, SURE_SCORE)
    own_weakest, own_dip = _part_fit(aligned, template)
    # A word that is said only once or twice has no neighbours of its kind, so it must be beyond doubt by itself.
    evident = (scores >= SURE_SCORE) & (own_weakest > EVIDENT_WEAKEST_PART)
    yes = (evident | (liked & (support > SUPPORTED) & (own_dip < OWN_DIP) & (shared_dip < SHARED_DIP)))[:unknown]
    no = ((scores < REJECTED_SCORE) & (support < UNSUPPORTED))[:unknown]
    known = np.concatenate([truths, np.ones(len(takes), bool)])
    ridge = _left_out_ridge(likeness, np.concatenate([yes, known]), np.concatenate([no, ~known]))[:unknown]
    return _Verdicts(yes & (ridge > RIDGE_YES), no & (ridge < RIDGE_NO), support[:unknown])


def label_candidates(learner: Learner, found: Sequence[Clip], corrections: Sequence[Labelled]) -> list[Labelled]:
    """`found` is best first. It is an occurrence if any voice's judges say so, and another sound if all do."""
    corrected = {mark for one in corrections for mark in one.clip.fingerprints}
    if not (found := [clip for clip in found if not clip.is_among(corrected)]):
        return []
    clips = [encode(learner.network, clip.samples) for clip in (*found, *(one.clip for one in corrections))]
    truths = np.array([one.label == Judgement.KEYWORD for one in corrections], bool)
    verdicts = [_judge(learner.network, voice.template, clips, truths, voice.encoded) for voice in learner.voices]
    yes, no, support = (np.stack(column) for column in zip(*verdicts, strict=True))
    occurrences, undecided = np.flatnonzero(yes.any(0)), np.flatnonzero(~yes.any(0) & ~no.all(0))
    # The faint occurrences have the most to teach, so the best do not get all the places.
    spread = np.linspace(0, len(occurrences) - 1, min(len(occurrences), MOST_OCCURRENCES)).round().astype(int)
    chosen = {
        Judgement.KEYWORD: occurrences[spread],
        Judgement.OTHER: np.flatnonzero(no.all(0))[:MOST_OTHERS],
        Judgement.UNSURE: undecided[np.argsort(-support.max(0)[undecided])[:MOST_UNSURE]],
    }
    return [Labelled(found[index], label) for label, indices in chosen.items() for index in indices]
