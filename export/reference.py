"""A bundle's reference vectors, and the check that what was written agrees with Python."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.audio import samples
from earmark.audio.decoding import at_rate, decode
from earmark.audio.sources import audio_files
from earmark.device.errors import EarmarkError
from earmark.device.formats.bundle import ENROLL, Blobs, Bundle
from earmark.device.formats.files import wav_bytes
from earmark.device.formats.keyword import Keyword
from earmark.device.host.assembly import Program, assemble, groups_of
from earmark.device.host.chunks import as_pcm
from earmark.device.host.stream import Detection, StreamHost
from earmark.device.stages.pipeline import Pipeline
from earmark.device.stages.scores import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.export.backends.choice import RUNS, running
from earmark.export.c import building
from earmark.trainer.takes.verdicts import Verdict

VECTORS, BLOB = "reference/vectors.json", "reference/keyword.blob"
TOLERANCE = {"seconds": 0.025, "score": 0.05}
INT8_TOLERANCE = {"seconds": 0.045, "score": 0.15}
ANY_PEAK, LEAST_CANDIDATES = -100.0, 3
"""The speech does not hold the user's keywords, so every peak of their curves is judged."""
ANY_PROPOSAL = 1e30
"""A rate that accepts every proposal, for a reference keyword that the speech does not hold."""


class Reference(NamedTuple):
    keywords: Sequence[Keyword]
    """One template, which ships as a blob; or the keywords that are built in."""
    rate: float
    speech: bytes
    takes: Sequence[bytes]
    tolerance: Mapping[str, float] = TOLERANCE

    @classmethod
    def of(cls, keywords: Sequence[Keyword], is_spoken: bool, sample_rate: int) -> Reference:
        def pcm(path: Path) -> bytes:
            return as_pcm(at_rate(decode(path), sample_rate))

        rate = DEFAULT_FALSE_ALARMS_PER_HOUR if is_spoken else ANY_PROPOSAL
        keywords = [replace(keyword, templates=keyword.templates[:1]) for keyword in keywords]
        return cls(keywords, rate, pcm(samples.SPEECH), [pcm(path) for path in audio_files(samples.TAKES)])

    def heard(self, program: Program, candidates: bool, floor: float = 0) -> list[Detection]:
        spotter = StreamHost(program, false_alarms_per_hour=self.rate, candidates=candidates, skip_quiet=False)
        for name in spotter.names if floor else ():
            spotter.set_floor(name, floor)
        return spotter.process(self.speech) + spotter.flush()

    def files(self, pipeline: Pipeline, with_takes: bool) -> dict[str, bytes]:
        found, rate = self.heard(_in_python(self.keywords, pipeline), candidates=False), pipeline.sample_rate
        detections = [
            {key: getattr(one, key) for key in ("keyword", "start", "end", "score", "votes")} for one in found
        ]
        files = {"reference/speech.wav": wav_bytes(self.speech, rate)}
        vectors = {"audio": "reference/speech.wav", "rate": self.rate, "detections": detections}
        if self.keywords[0].way.has_blobs:
            files[BLOB], vectors["blob"] = self.keywords[0].blobs()[0], BLOB
        if with_takes:
            takes = {f"reference/take-{n}.wav": wav_bytes(take, rate) for n, take in enumerate(self.takes, 1)}
            files |= takes
            vectors |= {"takes": list(takes), "verdicts": [Verdict.GOOD] * len(takes)}
        return files | {VECTORS: json.dumps(vectors | {"tolerance": self.tolerance}, indent=1).encode()}


def _in_python(keywords: Sequence[Keyword], like: Pipeline) -> Program:
    return assemble(keywords, replace(like, groups=groups_of(keywords)))


def _agree(ours: Detection, theirs: Detection, tolerance: Mapping[str, float]) -> bool:
    times = max(abs(ours.start - theirs.start), abs(ours.end - theirs.end)) <= tolerance["seconds"]
    return ours.keyword == theirs.keyword and times and abs(ours.score - theirs.score) <= tolerance["score"]


def _check_listening(bundle: Bundle, heard: list[Detection], expected: Program, reference: Reference) -> int:
    """Rounding can tip the odd peak or path, so a fifth of each keyword's may differ, or in int8 a third."""
    share = 0.8 if reference.tolerance is TOLERANCE else 2 / 3
    found, total = [heard, reference.heard(expected, True, ANY_PEAK)], 0
    for name in dict.fromkeys(expected.names):
        ours, theirs = ([one for one in side if one.keyword == name] for side in found)
        matched = sum(any(_agree(one, other, reference.tolerance) for other in ours) for one in theirs)
        if matched < max(share * max(len(ours), len(theirs)), LEAST_CANDIDATES):
            raise _disagreement(
                bundle, f'for "{name}", {matched} of {len(theirs)} candidates match, of {len(ours)} found'
            )
        total += matched
    return total


def _check_enrolment(bundle: Bundle, pipeline: Pipeline, reference: Reference) -> None:
    from earmark.export.backends.onnx_backend import enrolled

    takes = [np.frombuffer(take, "<i2") / np.float32(32768) for take in reference.takes]
    results = enrolled(bundle.read(ENROLL), takes)
    if results["status"][0] or (results["verdicts"][: len(takes)] != Verdict.GOOD).any():
        raise _disagreement(bundle, f"its enrolment gave the verdicts {results['verdicts']}")
    (keyword,) = reference.keywords
    keywords = Keyword.of_blobs(keyword.name, keyword.model, [(results["blob"].tobytes(), ENROLL)]), keyword
    ours, theirs = (reference.heard(_in_python([keyword], pipeline), candidates=True) for keyword in keywords)
    # The two resample differently, so only the clear detections must be the same.
    for some, others in ((ours, theirs), (theirs, ours)):
        clear = [one for one in some if one.accepted and one.score > 2]
        if not clear or not all(
            any(other.accepted and abs(one.end - other.end) < 0.2 for other in others) for one in clear
        ):
            raise _disagreement(bundle, "the keyword that it enrolled finds other things")


def _check_c(bundle: Bundle, keywords: Sequence[Keyword], pipeline: Pipeline, reference: Reference) -> int:
    """Its own keywords may fill every slot, so the reference keyword only stands in where it has none."""
    folder = bundle.folder.absolute()
    options = ["--candidates", "--hear-quiet", "--floor", str(ANY_PEAK), *([] if keywords else [str(folder / BLOB)])]
    with tempfile.TemporaryDirectory() as work:
        program = building.compile_listener(folder, [folder / "tools/detect.c"], Path(work, "detect"), ["cc", "-O1"])
        heard = building.detections(building.run_tool([program, *options], reference.speech))
    expected = keywords or [replace(reference.keywords[0], name=Path(BLOB).stem)]
    return _check_listening(bundle, heard, _in_python(expected, pipeline), reference)


def _disagreement(bundle: Bundle, detail: str) -> EarmarkError:
    return EarmarkError(f"the {bundle.format} export disagrees with Python ({detail}); try another runtime version")


def check(bundle: Bundle, keywords: Sequence[Keyword], pipeline: Pipeline, reference: Reference) -> int:
    """Run the files that were written. The result is how many candidates matched Python's."""
    if bundle.format == "c":
        return _check_c(bundle, keywords, pipeline, reference) if building.has_compiler() else 0
    examples = reference.keywords if bundle.way.has_blobs else []
    own = [Blobs(example.name, [bundle.read(BLOB)], BLOB) for example in examples]
    if bundle.format == "tables":
        model, stored = bundle.tables()
        loaded = [one.unpacked(model) for one in own]
        programs = [_in_python(some, pipeline) for some in (loaded, stored) if some]
    else:
        run = partial(running, RUNS[bundle.format])
        programs = [bundle.program(some, run) for some in (own, bundle.blobs()) if some]
    if ENROLL in bundle.manifest["files"]:
        _check_enrolment(bundle, pipeline, reference)
    expected = [_in_python(some, pipeline) for some in (examples, keywords) if some]
    heard = (reference.heard(program, True, ANY_PEAK) for program in programs)
    return sum(_check_listening(bundle, *pair, reference) for pair in zip(heard, expected, strict=True))
