"""What every peer's process does. It has NumPy and its own engine, and no Earmark."""

import json
import os
import sys
import time
import wave
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

RATE, CHUNK_BYTES = 16_000, 2560
Pcm = NDArray[np.int16]


class Track(NamedTuple):
    """A score for each step and keyword. Higher is likelier, and a step that was skipped has minus infinity."""

    step_s: float
    scores: NDArray[Any]


def read_wav(path: Path) -> Pcm:
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16)


def in_chunks(pcm: bytes) -> Iterator[bytes]:
    """Of 80 ms."""
    return (pcm[start : start + CHUNK_BYTES] for start in range(0, len(pcm) - CHUNK_BYTES + 1, CHUNK_BYTES))


def regrouped(chunks: Iterable[bytes], samples: int) -> Iterator[Pcm]:
    """For an engine that takes a step of its own length."""
    waiting = b""
    for chunk in chunks:
        waiting += chunk
        if len(waiting) >= 2 * samples:
            yield np.frombuffer(waiting[: 2 * samples], np.int16)
            waiting = waiting[2 * samples :]


def _turns(replies: TextIO) -> Iterator[bytes]:
    """A turn is a line with a length, then that much audio. The reply is the CPU time that it took."""
    while line := sys.stdin.buffer.readline():
        pcm = sys.stdin.buffer.read(int(line))
        began = time.process_time()
        yield from in_chunks(pcm)
        print(time.process_time() - began, file=replies, flush=True)


def run(
    enrol: Callable[[str, Path, Path], None],
    listen: Callable[[list[Path], Iterator[bytes]], None],
    score: Callable[[list[Path], Pcm], dict[str, Track]],
) -> None:
    """`enrol` is given a word, a folder of WAV takes and an empty folder. `score` gives a track for each setting."""
    # Some engines print as they work.
    replies, sys.stdout = os.fdopen(os.dup(1), "w"), sys.stderr
    job, arguments = sys.argv[1], json.loads(sys.argv[2])
    if job == "enrol":
        for word, takes, keyword in arguments:
            enrol(word, Path(takes), Path(keyword))
    elif job == "listen":
        listen([*map(Path, arguments)], _turns(replies))
    else:
        for stream, keywords in arguments:
            tracks = score([*map(Path, keywords)], read_wav(stream))
            print(json.dumps({name: [one.step_s, one.scores.T.tolist()] for name, one in tracks.items()}), file=replies)
    replies.close()
