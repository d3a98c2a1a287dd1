"""The host: it feeds blocks to the stages and turns their rows into detections."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from earmark.device.arguments import checked
from earmark.device.encoders.network import FRAME_S
from earmark.device.errors import EarmarkError
from earmark.device.host.assembly import Program
from earmark.device.host.chunks import Blocks, Chunk
from earmark.device.host.gate import Gate
from earmark.device.stages.decision import END, SCORE, SLOT, START, VOTES
from earmark.device.stages.ops import Array
from earmark.device.stages.pipeline import SHORT_FRAMES
from earmark.device.stages.scores import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.device.stages.values import Port

FLUSH_S = 0.64
"""Silence after the stream: enough for the longest margin, the encoder's lag and the wait for a peak."""
WHITE_LIST_FLOOR = -0.9
"""How far the response curve may peak below its threshold, in units of the first stage's margin."""
_SHORT = ("short_step", Port.SHORT_AUDIO, SHORT_FRAMES)
Rates = float | Mapping[str, float]
"""False alarms an hour: for every keyword, or by name. A keyword that is not named has the default."""
ResponseHandler = Callable[[float, Array], None]
"""Given each block's response curves, [keywords, frames], and the time of their last frame."""


@dataclass(frozen=True)
class Detection:
    keyword: str
    start: float
    """Seconds from the start of the stream."""
    end: float
    score: float
    """-log10 of the estimated false alarms an hour at this strength."""
    votes: int
    """How many of the bag's members said yes."""
    accepted: bool


def check_false_alarms(per_hour: float) -> None:
    if not 0 < per_hour < math.inf:
        raise EarmarkError(f"{per_hour} false alarms an hour is not a rate; give a number above 0")


class StreamHost:
    """Finds keywords in one stream of audio, in fixed memory."""

    def __init__(
        self,
        program: Program,
        *,
        false_alarms_per_hour: Rates = DEFAULT_FALSE_ALARMS_PER_HOUR,
        channels: int = 1,
        candidates: bool = False,
        white_list: Iterable[str] | str = (),
        on_response: ResponseHandler | None = None,
        skip_quiet: bool = True,
    ) -> None:
        self._program, self._machine = program, program.machine
        self.names, self.sample_rate, self.channels = tuple(program.names), program.sample_rate, channels
        self.members = dict(zip(self.names, program.members, strict=True))
        self.state_bytes = program.state_bytes
        self._candidates, self._on_response = candidates, on_response
        self._block_samples = len(self._machine.get(Port.AUDIO))
        self._blocks, self.block_s = Blocks(self._block_samples, channels), self._block_samples / self.sample_rate
        self._block_frames = round(self.block_s / FRAME_S)
        # Whoever watches the curves wants them all, and some methods wait for a pause of their own.
        gated = skip_quiet and not on_response and not program.waits_for_pause
        self._gate = Gate(self._block_samples, self.sample_rate) if gated else None
        self._owners = np.array(program.owners)
        self._change(Port.TEAMS, slice(len(self._owners)), self._owners)
        self._change(Port.COMPETE, 0, not candidates)
        self.rates: dict[str, float] = {}
        self.set_rates(DEFAULT_FALSE_ALARMS_PER_HOUR)
        self.set_rates(false_alarms_per_hour)
        for name in [white_list] if isinstance(white_list, str) else white_list:
            self.white_list(name, True)
        for _ in range(self._machine.get(Port.SILENCE_BLOCKS)[0]):
            self._machine.run("step")
        self._silence = {name: self._machine.get(name).copy() for name in program.state}
        self.reset()

    @checked
    def set_rates(self, false_alarms_per_hour: Rates) -> None:
        """Change every keyword's rate, or those named, from the next block on."""
        given = false_alarms_per_hour
        rates = given if isinstance(given, Mapping) else dict.fromkeys(self.names, given)
        for name, rate in rates.items():
            self._check_known(name)
            check_false_alarms(rate)
        self.rates |= rates
        per_slot = np.array([self.rates[name] for name in self.names])[self._owners]
        self._change(Port.RATES, slice(len(per_slot)), np.clip(per_slot, 1e-37, 1e37))

    @checked
    def switch(self, name: str, on: bool) -> None:
        """Stop or resume listening for a keyword, from the next block on."""
        self._change(Port.SWITCHES, self._slots_of(name), on)

    @checked
    def white_list(self, name: str, on: bool) -> None:
        """Widen a keyword's first stage, so that nearly every utterance of it is judged, at more CPU."""
        self.set_floor(name, WHITE_LIST_FLOOR * on)

    def set_floor(self, name: str, floor: float) -> None:
        """How high a keyword's response curve must peak to be judged."""
        slots = self._slots_of(name)
        try:
            self._change(Port.FLOORS, slots, floor)
        except KeyError:
            raise EarmarkError("the bundle's graphs have no white list; export it again") from None

    def process(self, chunk: Chunk) -> list[Detection]:
        """Take the next samples: an int16 or float array, or little-endian 16-bit bytes, of any length."""
        detections: list[Detection] = []
        for block in self._blocks.fill(chunk):
            detections += self._advance(block, math.inf)
        return detections

    def flush(self) -> list[Detection]:
        """End the stream: report a keyword that it ends on, then start again as `reset` does."""
        last_s = self._frames * FRAME_S + self._blocks.waiting / self.sample_rate
        detections: list[Detection] = []
        while self._frames * FRAME_S < last_s + FLUSH_S - 1e-6 or self._machine.get(Port.WAITING)[0]:
            detections += self._advance(self._blocks.padded(), last_s)
        self.reset()
        return detections

    def reset(self) -> None:
        """Forget the stream. Times count from zero again; rates and switches stay."""
        self._blocks.reset()
        if self._gate:
            self._gate.reset()
        for name, value in self._silence.items():
            self._machine.set(name, value)
        self._frames, self.stream = 0, object()
        """A new object for each stream, by which a loop over this Spotter notices that another has taken it."""

    def twin(self) -> Self:
        """A Spotter for another stream, with these rates and switches. It shares the weights, so it is cheap."""
        twin = copy(self)
        twin._machine, twin.rates = self._machine.twin(), dict(self.rates)
        twin._blocks = self._blocks.twin()
        twin._gate = copy(self._gate)
        twin.reset()
        return twin

    def _check_known(self, name: str) -> None:
        if name not in self.members:
            raise EarmarkError(f"there is no keyword {name!r}; choose from {', '.join(map(repr, self.members))}")

    def _slots_of(self, name: str) -> Array:
        self._check_known(name)
        return np.flatnonzero([self.names[owner] == name for owner in self._owners])

    def _change(self, name: Port, where: Array, to: Array) -> None:
        value = self._machine.get(name).copy()
        value[where] = to
        self._machine.set(name, value)

    def _advance(self, newest: Array, last_s: float) -> Sequence[Detection]:
        machine, is_short, detections = self._machine, len(newest) < self._block_samples, []
        stage, port, frames = _SHORT if is_short else ("step", Port.AUDIO, self._block_frames)
        blocks = self._gate.passed(newest) if self._gate and not is_short else (newest,)
        self._frames += (1 - len(blocks)) * frames
        for block in blocks:
            self._frames += frames
            machine.set(port, block)
            machine.run(stage)
            if self._on_response:
                self._report_responses(self._on_response, frames)
            while machine.get(Port.PENDING)[0]:
                self._verify()
                fired = bool(machine.get(Port.DETECTION)[SLOT] >= 0)
                if fired or self._candidates:
                    row = machine.get(Port.DETECTION if fired else Port.CANDIDATE).tolist()
                    detections += [self._detection(row, fired, last_s)] if row[SLOT] >= 0 else []
        if blocks and self._program.hurries:
            frames = SHORT_FRAMES if machine.get(Port.HURRY)[0] > 0 else self._block_frames
            self._blocks.length = self._block_samples * frames // self._block_frames
        return detections

    def _verify(self) -> None:
        self._machine.run("verify")

    def _detection(self, row: list[float], accepted: bool, last_s: float) -> Detection:
        now, slot = self._frames * FRAME_S, int(row[SLOT])
        start, end = (round(min(max(now - row[edge], 0.0), last_s), 3) for edge in (START, END))
        return Detection(self.names[self._owners[slot]], start, end, row[SCORE], int(row[VOTES]), accepted)

    def _report_responses(self, report: ResponseHandler, frames: int) -> None:
        names = (n for n in self._program.state if n.startswith(Port.CURVE))
        curves = np.concatenate([self._machine.get(name)[:, -frames:, 0] for name in names])
        responses = np.full((len(self.names), frames), -np.inf, np.float32)
        np.maximum.at(responses, self._owners, curves[: len(self._owners)])
        report((self._frames - self._program.lag_frames) * FRAME_S, responses)
