"""Every batch command on a usual job and on one ten times the size, through Python and the command line. Linux only.

    python -m benchmarks.commands SET [--jobs detect export]

Python is timed in this process, with its imports done. The command line is timed in a fresh one, with its workers.
"""

import argparse
import logging
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import earmark
from benchmarks.child import children_cpu_s, cost_of
from benchmarks.development_set import write_wav
from benchmarks.labelled_set import BACKGROUND, LabelledSet
from earmark.audio.decoding import decode
from earmark.device.stages.features import SAMPLE_RATE

SPEECH_S, KEYWORDS, CLIPS = 330, 2, 20
SCALES = (1, 10)


class Job(NamedTuple):
    python: Callable[[Path], object]
    """Given a path that it may write to."""
    arguments: list[object]
    writes: bool = False


class Inputs:
    def __init__(self, source: LabelledSet, scale: int, folder: Path) -> None:
        self.speech, self.words, self.clips = folder / "speech.wav", folder / "words", folder / "clips"
        self.clips.mkdir(parents=True)
        write_wav(self.speech, np.resize(decode(source.wav(BACKGROUND)), SPEECH_S * scale * SAMPLE_RATE))
        takes = [take for one in source.enrolments for take in sorted((source.folder / one.name).iterdir())]
        for number, take in enumerate(np.resize(np.array(takes), CLIPS * scale)):
            shutil.copy(take, self.clips / f"{number}{take.suffix}")
        self.keywords: list[Path] = []
        for one in list({one.word: one for one in source.enrolments}.values())[: KEYWORDS * scale]:
            self.keywords.append(folder / f"{one.name}.kws")
            own = shutil.copytree(source.folder / one.name, self.words / one.name)
            earmark.enroll(one.name, own).save(self.keywords[-1])

    def jobs(self) -> dict[str, Job]:
        speech, words, clips, keywords, first = self.speech, self.words, self.clips, self.keywords, self.keywords[0]
        takes, each = words / first.stem, [part for one in keywords for part in ("--keyword", one)]
        query = min(takes.iterdir())
        return {
            "enroll --negatives": Job(
                lambda out: earmark.enroll("word", takes, negatives=speech).save(out),
                ["enroll", "word", takes, "--negatives", speech],
                writes=True,
            ),
            "enroll --set": Job(
                lambda _: earmark.enroll_set({own.name: own for own in words.iterdir()}),
                ["enroll", "--set", words],
                writes=True,
            ),
            "detect": Job(
                lambda _: list(earmark.detect(earmark.Spotter(first), speech)), ["detect", speech, "--keyword", first]
            ),
            "classify": Job(
                lambda _: earmark.classify(keywords[:KEYWORDS], clips), ["classify", clips, *each[: 2 * KEYWORDS]]
            ),
            "info": Job(lambda _: earmark.confusions(keywords), ["info", *keywords]),
            "evaluate": Job(
                lambda _: earmark.evaluate_keywords(first, words, background=speech),
                ["evaluate", words, "--keyword", first, "--background", speech],
            ),
            "index": Job(lambda out: earmark.build_index(speech, out), ["index", speech], writes=True),
            "search": Job(
                lambda _: earmark.search_audio(speech, query, top=10), ["search", speech, "--query", query, "--top", 10]
            ),
            "improve": Job(
                lambda out: earmark.improve(first, takes, speech, review=out),
                ["improve", first, takes, "--unlabelled", speech],
                writes=True,
            ),
            "export": Job(
                lambda out: earmark.export_bundle(keywords, out, profile="pi-4", format="onnx"),
                ["export", *keywords, "--profile", "pi-4", "--format", "onnx"],
                writes=True,
            ),
            "train-base --encoder": Job(
                lambda out: earmark.refit_base(speech, earmark.Base.load()).save(out),
                ["train-base", speech, "--encoder", "bundled"],
                writes=True,
            ),
            # This one rewrites its keyword, so it comes last.
            "calibrate": Job(lambda _: earmark.calibrate(first, speech), ["calibrate", first, speech]),
        }


def _python_s(job: Job) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time() + children_cpu_s()
        job.python(Path(folder) / "out")
        return time.process_time() + children_cpu_s() - began


def _row(name: str, jobs: list[Job]) -> str:
    _python_s(jobs[0])
    python_s, costs = [_python_s(job) for job in jobs], []
    for job in jobs:
        with tempfile.TemporaryDirectory() as folder:
            costs.append(cost_of(*job.arguments, *["--output", Path(folder) / "out.kws"] * job.writes))
    columns = ((python_s, 1), ([cost.cpu_s for cost in costs], 1), ([cost.megabytes for cost in costs], 0))
    cells = (" / ".join(f"{value:.{digits}f}" for value in values) for values, digits in columns)
    return f"| `{name}` | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path, help="a folder in the layout that labelled_set.py describes")
    parser.add_argument("--jobs", nargs="+", help="only these rows")
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    print("| Usual / ten times | Python, CPU s | Command, CPU s | Command, peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        sized = [Inputs(LabelledSet(args.set), scale, Path(folder) / str(scale)).jobs() for scale in SCALES]
        for name in args.jobs or sized[0]:
            print(_row(name, [jobs[name] for jobs in sized]), flush=True)


if __name__ == "__main__":
    main()
