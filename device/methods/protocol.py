"""What a way of spotting provides. Nothing outside its own folder needs to know which way it has."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol, Self

from earmark.device.formats.container import Header, StoredArrays, Tables
from earmark.device.stages.ops import Array, Ops
from earmark.device.stages.values import Stage, Values


class Stored(Protocol):
    def header(self) -> Header: ...

    def tables(self) -> Tables: ...


class Model(Stored, Protocol):
    """The part of a base that listens. Keywords on one base share it."""

    @property
    def method(self) -> str: ...

    @property
    def id(self) -> str: ...

    @property
    def format_version(self) -> int: ...


class Template(Stored, Protocol):
    """What was learnt from the takes. It fills one slot."""

    @property
    def members(self) -> int: ...

    def false_alarms_per_hour(self) -> Array: ...

    def stricter(self, shift: float) -> Self: ...


class Scorer(Protocol):
    """A group's stages, in one set of operations."""

    def step(self, values: Values, samples: Array, floors: Array) -> tuple[Values, Array]:
        """The next state, and [slots, block frames, 1]: true where there is something to judge."""

    def rising(self, values: Values) -> Array:
        """Which slots may soon have something to judge."""

    def judge(self, values: Values, slot: Array, frame: Array, threshold: Array) -> Array:
        """(start, end, score, votes) for this frame of the block, [1]. Times are frames before now."""


class Timing(NamedTuple):
    """In frames."""

    tick: int
    """A block is a whole number of these."""
    lag: int
    wait: int
    """The longest from a word's end, at its enrolled pace, to its proposal, less the lag."""
    memory: int


class Group(Protocol):
    """One model and the slots that share it."""

    @property
    def model(self) -> Model: ...

    @property
    def slots(self) -> int: ...

    @property
    def suffix(self) -> str:
        """Ends the names of its values, when a Spotter has several groups."""

    @property
    def timing(self) -> Timing: ...

    @property
    def blob_bytes(self) -> int:
        """0 if its templates are part of its stages, and so cannot be loaded later."""

    def blank_state(self, block_frames: int) -> Values: ...

    def slot_values(self, block_frames: int) -> Values: ...

    def scorer(self, ops: Ops) -> Scorer: ...

    def loading(self, ops: Ops, block_frames: int) -> dict[str, Stage]:
        """The `load` stage, if it has one."""

    def manifest(self) -> Header:
        """What a bundle says of it."""


class Summary(NamedTuple):
    """Phrases for `earmark enroll` and `earmark info`."""

    bags: str
    usual_examples: str
    """Of which the expected false alarms catch nine in ten."""
    shows_consistency: bool


class Method[M: Model, T: Template](Protocol):
    waits_for_pause: bool
    """It answers only once a pause has come, so it is never hurried, gated or held to a delay."""
    has_blobs: bool
    fusion_strength: float
    """From 0 to 1. Fused with another method, the stronger gets the more weight."""

    def stored_model(self, header: Header, arrays: StoredArrays) -> M: ...

    def stored_template(self, model: M, header: Header, arrays: StoredArrays, prefix: str) -> T: ...

    def group_key(self, template: T) -> Hashable:
        """Templates on one model share a group if these are equal."""

    def group(self, model: M, templates: Sequence[T], suffix: str) -> Group: ...

    def blob(self, model: M, template: T, label: object) -> bytes: ...

    def template_in(self, model: M, data: bytes, label: object) -> T: ...

    def summary(self, templates: Sequence[T], in_sentences: bool) -> Summary: ...
