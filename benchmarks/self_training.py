"""Misses before and after `improve`, from an hour of audio that holds the keyword and from one that does not.

The keywords and tests are those of TESTED. The unlabelled hour is the same-named streams of HEARD, filled up with
its background. Both are folders in the layout that labelled_set.py describes, and share no recording.
"""

import argparse
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import numpy as np

import earmark
from benchmarks.labelled_set import SAME_EVENT_S, Enrolment, LabelledSet
from earmark.audio.decoding import decode
from earmark.device.methods.aligned.method import aligned_parts
from earmark.device.methods.aligned.model import Network
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import NUMPY, Array
from earmark.device.stages.scores import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.self_training.clips import Block, Clip, Judgement, Labelled, blocks
from earmark.self_training.ensemble.labels import label_segments
from earmark.self_training.ensemble.segments import Segment, segments
from earmark.self_training.improve import METHODS
from earmark.self_training.labels import label_candidates
from earmark.self_training.lessons import Learner
from earmark.self_training.matches import candidates, embedded_together, encode, encode_blocks, spans
from earmark.trainer.aligned.embedded_audio import EmbeddedAudio
from earmark.trainer.enrol.material import gather

HOUR_S = 3600
DEFAULT_SCORE = -np.log10(DEFAULT_FALSE_ALARMS_PER_HOUR)


class Hour:
    """The unlabelled audio, encoded and segmented once for all keywords."""

    def __init__(self, network: Network, heard: LabelledSet, pattern: str) -> None:
        self._network, self._spans, left = network, heard.spans, HOUR_S * SAMPLE_RATE
        self._streams = [name for name in heard.spans if fnmatch(name, pattern)]
        self._blocks: list[Block] = []
        for name in [*self._streams, "background"]:
            if len(samples := decode(heard.folder / f"{name}.wav")[:left]):
                self._blocks += blocks(name, [samples])
                left -= len(samples)
        self._encoded = list(encode_blocks(network, self._blocks))
        self._segments = cache(lambda: list(segments(self._blocks)))

    def occurrences(self, word: str) -> int:
        return sum(said == word for name in self._streams for _, _, said in self._spans[name])

    def says(self, clip: Clip, word: str) -> bool:
        """Whether the match or segment overlaps a recording of the word."""
        own = (span for span in self._spans[clip.source] if span[2] == word)
        return any(start < clip.end_s and clip.start_s < stop for start, stop, _ in own)

    def labels(self, learner: Learner, method: str, left_out: str) -> list[Labelled]:
        """As if the recordings of the word `left_out` were not there. Those of all other words stay."""
        if method == "ensemble":

            def kept() -> Iterator[Segment]:
                return (one for one in self._segments() if not self.says(one.clip, left_out))

            return label_segments(learner, kept, [], weighted=False)[0]
        found = candidates(self._network, learner.templates, self._encoded)
        return label_candidates(learner, [clip for clip in found if not self.says(clip, left_out)], [])


class Test:
    """Scored as `benchmarks.accuracy` does, but on audio that is encoded once."""

    def __init__(self, network: Network, tested: LabelledSet, pattern: str) -> None:
        self._network, self._spans = network, tested.spans
        self._reels: dict[str, EmbeddedAudio] = {
            name: embedded_together(network, [encode(network, decode(tested.folder / f"{name}.wav"))])
            for name in tested.spans
            if fnmatch(name, pattern) or name == "background"
        }

    def _scores(self, keyword: earmark.Keyword, stream: str) -> tuple[Array, Array]:
        """Of each proposal, best first, and when it ends."""
        found = sorted(spans(self._network, aligned_parts(keyword, "this")[1][0], self._reels[stream]), reverse=True)
        return np.array([one.score for one in found]), np.array([one.end_s for one in found])

    def counts(self, keyword: earmark.Keyword, word: str) -> Counter[str]:
        best: dict[bool, list[float]] = defaultdict(list)
        for stream in self._reels.keys() - {"background"}:
            scores, ends = self._scores(keyword, stream)
            for start, stop, said in self._spans[stream]:
                best[said == word].append(scores[(start <= ends) & (ends < stop)].max(initial=-np.inf))
        wanted, others = np.array(best[True]), np.sort(best[False])[::-1]
        scores, ends = self._scores(keyword, "background")
        alarms = np.array([s for n, s in enumerate(scores) if (abs(ends[:n] - ends[n]) >= SAME_EVENT_S).all()])
        return Counter(
            {
                "tests": len(wanted),
                "missed": int((wanted <= max(alarms[1], others[len(others) // 100])).sum()),
                "missed at the default": int((wanted < DEFAULT_SCORE).sum()),
                "false alarms at the default": int((alarms >= DEFAULT_SCORE).sum()),
                "other words accepted at the default": int((others >= DEFAULT_SCORE).sum()),
            }
        )


def _label_counts(clips: list[Labelled], is_true: Callable[[Clip], bool]) -> Counter[str]:
    learnt = (one for one in clips if one.label != Judgement.UNSURE)
    return Counter(f"labelled {one.label}, {'truly' if is_true(one.clip) else 'not'} the keyword" for one in learnt)


def _rows(
    one: Enrolment, takes: Path, base: earmark.Base, hour: Hour, test: Test, methods: list[str]
) -> Iterator[tuple[str, Counter[str]]]:
    keyword = earmark.enroll(one.name, takes, base=base)
    learner, before = Learner(keyword, base, gather(takes, (), ()), SAMPLE_RATE), test.counts(keyword, one.word)
    yield "as enrolled", before + Counter({"occurrences in the hour": hour.occurrences(one.word)})
    for method in methods:
        for audio, left_out in (("with", ""), ("without", one.word)):
            clips = hour.labels(learner, method, left_out)
            improved = learner.relearnt(list(learner.lessons(clips)))
            after = before + Counter(unchanged=1) if improved is keyword else test.counts(improved, one.word)
            yield f"{method}, {audio} the keyword", after + _label_counts(clips, lambda c: hour.says(c, one.word))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tested", type=Path, metavar="TESTED")
    parser.add_argument("heard", type=Path, metavar="HEARD")
    parser.add_argument("--streams", default="crowd-noisy", help="a pattern for their names, in both sets")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS[:1])
    parser.add_argument("--every", type=int, default=1, help="use every Nth enrolment")
    parser.add_argument("--base", type=Path)
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    base, tested = earmark.Base.given(args.base), LabelledSet(args.tested)
    network = Network(NUMPY, base.model)
    hour, test = Hour(network, LabelledSet(args.heard), args.streams), Test(network, tested, args.streams)
    enrolments = [one for one in tested.enrolments if any(fnmatch(name, args.streams) for name in one.tests.values())]
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for one in enrolments[:: args.every]:
        rows = dict(_rows(one, tested.folder / one.name, base, hour, test, args.methods))
        print(f"{one.name} {one.word}: missed", *(counts["missed"] for counts in rows.values()), flush=True)
        for name, counts in rows.items():
            totals[name].update(counts)
    for name, counts in totals.items():
        print(f"{name}: {counts['missed'] / counts['tests']:.1%} missed")
        print(*(f"  {figure}: {count}" for figure, count in sorted(counts.items())), sep="\n")
    print(f"{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main()
