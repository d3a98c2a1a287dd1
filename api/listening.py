"""Loops over a Spotter: one for a file, one for a live source."""

import logging
from collections.abc import Iterable, Iterator

from earmark.device.chunks import Chunk
from earmark.device.errors import EarmarkError
from earmark.device.features import SAMPLE_RATE
from earmark.device.files import StrPath
from earmark.device.microphone import microphone_chunks
from earmark.device.ops import Array
from earmark.device.spotter import Detection, Spotter


def listen(
    spotter: Spotter, chunks: Iterable[Chunk] | None = None, *, device: str | int | None = None
) -> Iterator[Detection]:
    """Detections as they happen, in `chunks` or else in a microphone, opened at the Spotter's format."""
    spotter.reset()
    for chunk in microphone_chunks(spotter.sample_rate, spotter.channels, device) if chunks is None else chunks:
        yield from spotter.process(chunk)
    yield from spotter.flush()


def audible(pieces: Iterable[Array]) -> Iterator[Array]:
    """A file's pieces. "No keyword here" is the right answer for silence, but a dead microphone is worth a word."""
    # Imported here, so that listening never loads the decoder.
    from earmark.trainer.audio import SilentAudioError

    try:
        yield from pieces
    except SilentAudioError as error:
        logging.getLogger("earmark").warning("%s", error)


def file_chunks(path: StrPath) -> Iterator[Array]:
    from earmark.trainer.audio import decode_stream

    return audible(decode_stream(path))


def detect(spotter: Spotter, path: StrPath) -> Iterator[Detection]:
    """Detections in an audio file of any format and length."""
    if (spotter.sample_rate, spotter.channels) != (SAMPLE_RATE, 1):
        raise EarmarkError(f"{path}: files are decoded to 16 kHz mono; use a Spotter with the default format")
    return listen(spotter, file_chunks(path))
