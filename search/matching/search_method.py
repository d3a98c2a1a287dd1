"""What a way of searching provides. `embeddings` and `posteriorgram` are the two ways."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

from earmark.audio.decoding import Samples
from earmark.device.stages.ops import Array
from earmark.search.matching.warping import Warp

Encoder = Callable[[Iterable[Samples]], Iterator[Array]]
"""From the pieces of a recording to the int8 frames that an index stores, in step with the audio."""


class Space(Protocol):
    """How stored frames are compared. It is small, as it goes to every worker."""

    @property
    def frame_s(self) -> float: ...

    @property
    def warp(self) -> Warp: ...

    def searched(self, stored: Array) -> Array:
        """The numbers of the frames of one recording that take part."""

    def frames(self, stored: Array) -> Array: ...

    def similarity(self, rows: Array, frames: Array) -> Array:
        """[rows, frames]."""

    def average(self, aligned: Array) -> Array:
        """[examples, rows, width] to [rows, width]."""


class SearchMethod(NamedTuple):
    space: Space
    encode: Encoder
    speech: Array
    """Stored frames of speech without the query, on which false alarms are counted."""
    calibrate: Callable[[Array, float, int], Array]
    """From the margins of its peaks, its hours and the query's frames, to the knots for `rate_scores`."""
    bank: Array | None
    """Stored frames of other such speech, which the query is taught to tell itself from."""
    model_id: str | None
    """Of the base whose keywords can be queries."""
    passes: int
    edge_frames: int
    """Left off each end of an example, as they describe the sound beside the word as much as the word."""
