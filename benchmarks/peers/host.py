"""Installing each peer from PyPI's wheels, and running it there."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import Distribution, distributions
from pathlib import Path
from subprocess import PIPE, Popen, run
from typing import Any, NamedTuple

import numpy as np

from benchmarks.labelled_set import BACKGROUND, SAME_EVENT_S, Events, LabelledSet, Scored
from earmark.audio.decoding import decode
from earmark.audio.sources import audio_files
from earmark.device.formats.files import wav_bytes
from earmark.device.host.chunks import as_pcm
from earmark.device.stages.features import SAMPLE_RATE

PEERS_PYTHON = "/usr/bin/python3.11"
"""Debian 12's own. Some peers need tflite-runtime, which ends there."""

ROOT = Path(__file__).parents[2]
WORK = ROOT / "build" / "benchmarks"
ENVIRONMENT = {"ORT_DISABLE_TELEMETRY": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
Turn = Callable[[bytes], float]
"""Hears some audio in 80 ms chunks, and gives the CPU seconds that it took."""


class Peer(NamedTuple):
    runner: str
    threshold: float
    """The score that its documentation gives or uses."""
    shared_models: tuple[str, ...] = ()
    """Patterns for the installed files that listening loads whatever the keyword."""
    words: tuple[str, ...] = ()
    """If it cannot learn from takes, those that it comes with. The first stands for one keyword in CPU and memory."""
    pip_options: tuple[str, ...] = ()


PEERS = {
    "pymicro-wakeword": Peer("micro_wake_word", 0.9, words=("okay_nabu", "alexa", "hey_jarvis", "hey_mycroft")),
    "openWakeWord": Peer(
        "open_wake_word",
        0.5,
        ("embedding_model.tflite", "melspectrogram.tflite"),
        words=("alexa", "hey_jarvis", "hey_mycroft", "hey_rhasspy"),
    ),
    # It also asks for PyAudio, which would be compiled, and for tools to publish packages.
    "EfficientWord-Net": Peer("efficient_word_net", 0.7, ("slim_*%.onnx",), pip_options=("--no-deps",)),
    "local-wake": Peer("local_wake", -0.1, ("speech-embedding.onnx",)),
}


def installed_bytes(package: Distribution, *patterns: str) -> int:
    """Of the files that came in its wheel, or of those that match."""
    return sum(file.size or 0 for file in package.files or () if not patterns or any(map(file.match, patterns)))


def _events(step_s: float, scores: list[float], threshold: float) -> Events:
    """Every step is a candidate. One over the threshold is a detection, unless another came just before."""
    ends_s, accepted, last_s = step_s * np.arange(1, len(scores) + 1), np.zeros(len(scores), bool), -np.inf
    for step in np.flatnonzero(np.array(scores) > threshold):
        if ends_s[step] - last_s >= SAME_EVENT_S:
            accepted[step], last_s = True, ends_s[step]
    return Events(ends_s, np.array(scores), accepted)


class Installed:
    """A peer in its own virtual environment under `work`, which is made if it is missing or its pins have changed."""

    def __init__(self, name: str, work: Path) -> None:
        self.name, self.peer, self._work = name, PEERS[name], work.absolute()
        self._venv, pins = self._work / "venvs" / name, Path(__file__).with_name("requirements") / f"{name}.txt"
        self._python, receipt = str(self._venv / "bin" / "python"), self._venv / pins.name
        if not receipt.exists() or receipt.read_text() != pins.read_text():
            run([PEERS_PYTHON, "-m", "venv", "--clear", self._venv], check=True)
            pip = [self._python, "-m", "pip", "install", "--quiet"]
            run([*pip, "--only-binary=:all:", *self.peer.pip_options, "-r", pins], check=True)
            receipt.write_text(pins.read_text())

    def packages(self) -> dict[str, Distribution]:
        """By lower-case name."""
        found = distributions(path=[str(folder) for folder in self._venv.glob("lib/*/site-packages")])
        return {package.name.lower(): package for package in found}

    @contextmanager
    def _running(self, job: str, arguments: Any) -> Iterator[Popen[bytes]]:
        command = [self._python, "-m", f"benchmarks.peers.{self.peer.runner}", job, json.dumps(arguments, default=str)]
        with open(log := self._work / f"{self.name}.log", "wb") as errors:
            process = Popen(command, cwd=ROOT, env=os.environ | ENVIRONMENT, stdin=PIPE, stdout=PIPE, stderr=errors)
        try:
            with process:
                yield process
        finally:
            if (process.returncode or 0) > 0:
                sys.exit(f"{self.name} could not {job}; see {log}")

    def _enrolled(self, folder: Path, keywords: dict[str, tuple[str, Path]]) -> list[Path]:
        """Each keyword is a word and its takes. Its folder is kept, and used again."""
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as temporary:
            jobs = []
            for name, (word, takes) in keywords.items():
                if not (folder / name).exists():
                    (draft := Path(temporary, name)).mkdir()
                    (wavs := Path(temporary, f"{name}-takes")).mkdir()
                    for take in audio_files(takes):
                        (wavs / f"{take.stem}.wav").write_bytes(wav_bytes(as_pcm(decode(take)), SAMPLE_RATE))
                    jobs.append((word, wavs, draft))
            if jobs:
                with self._running("enrol", jobs):
                    pass
            for _, _, draft in jobs:
                draft.rename(folder / draft.name)
        return [folder / name for name in keywords]

    def _folder(self, streams: LabelledSet) -> Path:
        return self._work / "keywords" / self.name / streams.folder.resolve().name

    def any_keywords(self, streams: LabelledSet, count: int) -> list[Path]:
        """The set's first, or else the peer's own words, repeated as needed."""
        keywords = {name: (word, streams.folder / name) for name, word, _ in streams.enrolments[:count]}
        if own := self.peer.words:
            keywords = {f"own{n}": (own[n % len(own)], takes) for n, (_, takes) in enumerate(keywords.values())}
        return self._enrolled(self._folder(streams), keywords)

    @contextmanager
    def listening(self, keywords: Sequence[Path]) -> Iterator[tuple[Turn, int]]:
        """A process that listens through the peer's streaming interface, and its id."""
        with self._running("listen", keywords) as process:

            def turn(pcm: bytes) -> float:
                assert process.stdin and process.stdout
                process.stdin.write(b"%d\n%b" % (len(pcm), pcm))
                process.stdin.flush()
                return float(process.stdout.readline())

            yield turn, process.pid

    def scored(self, streams: LabelledSet) -> dict[str, list[Scored]]:
        """For each of its settings, on every keyword that it can learn or comes with."""
        enrolments = streams.enrolments
        if self.peer.words:
            enrolments = list({one.word: one for one in enrolments if one.word in self.peer.words}.values())
        takes = {name: (word, streams.folder / name) for name, word, _ in enrolments}
        keywords = dict(zip(takes, self._enrolled(self._folder(streams), takes), strict=True))
        listeners = {BACKGROUND: list(keywords)} if keywords else {}
        for name, _, tests in enrolments:
            for stream in tests.values():
                listeners.setdefault(stream, []).append(name)
        jobs = [(streams.wav(stream).absolute(), [*map(keywords.get, own)]) for stream, own in listeners.items()]
        with self._running("score", jobs) as process:
            replies = [json.loads(line) for line in process.stdout or ()]
        events: dict[str, dict[tuple[str, str], Events]] = {}
        for (stream, names), tracks in zip(listeners.items(), replies, strict=True):
            for setting, (step_s, rows) in tracks.items():
                for name, scores in zip(names, rows, strict=True):
                    events.setdefault(setting, {})[stream, name] = _events(step_s, scores, self.peer.threshold)
        return {setting: streams.scored(own) for setting, own in events.items()}
