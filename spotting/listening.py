"""Loops over a Spotter: one for a file, one for a live source."""

import logging
from collections.abc import Iterable, Iterator

from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath
from earmark.device.host.chunks import Chunk
from earmark.device.host.health import Health
from earmark.device.host.microphone import microphone_chunks
from earmark.device.host.stream import Detection, StreamHost
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array


def run_over(spotter: StreamHost, chunks: Iterable[Chunk]) -> Iterator[Detection]:
    """One whole stream, from `reset` to `flush`."""
    spotter.reset()
    stream = spotter.stream

    def ours() -> StreamHost:
        if spotter.stream is not stream:
            raise EarmarkError("the Spotter has moved on to another stream; finish one first, or use `spotter.twin()`")
        return spotter

    for chunk in chunks:
        yield from ours().process(chunk)
    yield from ours().flush()


def _watched(spotter: StreamHost, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    health = Health("the stream", spotter.sample_rate, spotter.channels)
    for chunk in chunks:
        # The Spotter has the first word on what is no audio at all.
        yield chunk
        health.hear(chunk)


@checked
def listen(
    spotter: StreamHost, chunks: Iterable[Chunk] | None = None, *, device: str | int | None = None
) -> Iterator[Detection]:
    """Detections as they happen, in `chunks` or else in a microphone, opened at the Spotter's format."""
    if chunks is None:
        return run_over(spotter, microphone_chunks(spotter.sample_rate, spotter.channels, device))
    return run_over(spotter, _watched(spotter, chunks))


def audible(pieces: Iterable[Array]) -> Iterator[Array]:
    """A file's pieces. "No keyword here" is the right answer for silence, but a dead microphone is worth a word."""
    # Imported here, so that listening never loads the decoder.
    from earmark.audio.decoding import SilentAudioError

    try:
        yield from pieces
    except SilentAudioError as error:
        logging.getLogger("earmark").warning("%s", error)


def file_chunks(path: StrPath) -> Iterator[Array]:
    from earmark.audio.decoding import decode_stream

    return audible(decode_stream(path))


@checked
def detect(spotter: StreamHost, path: StrPath) -> Iterator[Detection]:
    """Detections in an audio file of any format and length."""
    if (spotter.sample_rate, spotter.channels) != (SAMPLE_RATE, 1):
        raise EarmarkError(f"{path}: files are decoded to 16 kHz mono; use a Spotter with the default format")
    return run_over(spotter, file_chunks(path))
