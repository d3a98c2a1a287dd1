import pytest

from earmark import Detection, EarmarkError
from earmark.evaluate.fusion import fuse


def hit(start, score, keyword="a", length=1):
    return Detection(keyword, start, start + length, score, 1, False)


def summary(hits):
    return [(one.keyword, one.start, one.score, one.accepted) for one in hits]


def test_overlapping_hits_become_one_with_the_weighted_score():
    assert fuse([hit(1, 3)], [hit(1.5, -1)], weight=0.75) == [Detection("a", 1, 2, 2, 2, True)]


def test_a_system_without_a_hit_there_gives_the_lowest_score():
    fused = fuse([hit(1, 2), hit(9, 5)], [hit(2, 2), hit(1, 2, "b")])
    assert summary(fused) == [("a", 1, -0.5, False), ("b", 1, -0.5, False), ("a", 2, -0.5, False), ("a", 9, 1, True)]


def test_a_very_weak_hit_is_no_worse_than_none():
    assert fuse([hit(1, 4)], [hit(1, -50)])[0].score == fuse([hit(1, 4)], [])[0].score


def test_several_proposals_for_one_utterance_give_one_hit_from_the_best_of_each():
    assert summary(fuse([hit(1, 0), hit(1.2, 3)], [hit(0.9, 1), hit(1.3, -2)])) == [("a", 1.2, 2, True)]


def test_the_dial_judges_the_fused_score():
    hits = [hit(1, -0.5), hit(1, -0.5, "b")]
    assert [one.accepted for one in fuse(hits, hits, false_alarms_per_hour={"a": 4})] == [True, False]


@pytest.mark.parametrize("weight", [-0.1, 2, float("nan")])
def test_a_weight_is_a_share(weight):
    with pytest.raises(EarmarkError, match="from 0 to 1"):
        fuse([], [], weight=weight)
