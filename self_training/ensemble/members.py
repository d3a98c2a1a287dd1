"""The published ensemble: five classifiers at three window sizes, a beam search among them, and two votes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from earmark.device.stages.ops import Array
from earmark.search.segment_features import WINDOWS_S

BOOSTING = "gradient boosting"
CLASSIFIERS: dict[str, Any] = {
    "SVM": make_pipeline(StandardScaler(), SVC(kernel="linear", C=0.1)),
    BOOSTING: GradientBoostingClassifier(n_estimators=60, max_features="sqrt", random_state=0),
    "random forest": RandomForestClassifier(40, random_state=0),
    "extra trees": ExtraTreesClassifier(40, random_state=0),
    "k-NN": make_pipeline(StandardScaler(), KNeighborsClassifier(5)),
}
BEAM_WIDTH = 3


class Member(NamedTuple):
    kind: str
    window: int
    """Its place in `WINDOWS_S`."""

    def fitted(self, features: Array, labels: Array) -> Any:
        return clone(CLASSIFIERS[self.kind]).fit(features[:, self.window], labels)

    def __str__(self) -> str:
        return f"{self.kind} at {1000 * WINDOWS_S[self.window]:.0f} ms"


def f1(said: Array, labels: Array) -> float:
    return float(2 * (said & labels).sum() / max(said.sum() + labels.sum(), 1))


def vote_shares(votes: Array, scores: Sequence[float], weighted: bool) -> Array:
    """[members, segments] to the share that says yes, by heads or by F1. More than half carries it."""
    return np.average(votes, 0, np.add(scores, 1e-9) if weighted else None)


def beam_search(votes: dict[Member, Array], labels: Array, weighted: bool) -> tuple[tuple[Member, ...], float]:
    """The two to five members, one of a kind, whose vote has the best F1; and that F1. Of equals, the most."""
    own_f1 = {member: f1(said, labels) for member, said in votes.items()}

    def worth(team: tuple[Member, ...]) -> float:
        shares = vote_shares(np.array([votes[one] for one in team]), [own_f1[one] for one in team], weighted)
        return f1(shares > 0.5, labels)

    beam: list[tuple[Member, ...]] = [()]
    best = []
    for _ in {member.kind for member in votes}:
        grown = {tuple(sorted((*team, new))) for team in beam for new in votes if new.kind not in dict(team)}
        beam = sorted(sorted(grown), key=worth, reverse=True)[:BEAM_WIDTH]
        best.append(beam[0])
    team = max(reversed(best[1:]), key=worth)
    return team, worth(team)


def _confidence(classifier: Any, features: Array) -> Array:
    """Above a half exactly where it predicts the keyword. The SVM has only a margin."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(features)[:, 1]
    return expit(classifier.decision_function(features))


class Ensemble:
    def __init__(self, features: Array, labels: Array, folds: Array, weighted: bool) -> None:
        """`features` is [examples, windows, 68]. Each example is voted on by members that never saw its fold."""
        splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
        votes = {
            Member(kind, window): cross_val_predict(classifier, features[:, window], labels, cv=splits)
            for kind, classifier in CLASSIFIERS.items()
            for window in range(len(WINDOWS_S))
        }
        self.own_f1 = {member: f1(said, labels) for member, said in votes.items()}
        self.members, self.f1 = beam_search(votes, labels, weighted)
        self._fitted, self._weighted = [member.fitted(features, labels) for member in self.members], weighted

    def judge(self, features: Array) -> tuple[Array, Array]:
        """For each segment, the share of the vote that says yes, and the members' mean confidence."""
        pairs = zip(self.members, self._fitted, strict=True)
        confidences = np.array([_confidence(fitted, features[:, member.window]) for member, fitted in pairs])
        scores = [self.own_f1[member] for member in self.members]
        return vote_shares(confidences > 0.5, scores, self._weighted), confidences.mean(0)
