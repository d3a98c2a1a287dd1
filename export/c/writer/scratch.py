"""Where each intermediate array lies in the one block of scratch memory."""

from collections.abc import Sequence

from earmark.export.c.writer.buffers import ALIGNMENT, Buffer
from earmark.export.c.writer.schedule import Repeat, Step, buffers_of


def _lifetimes(steps: Sequence[Step]) -> dict[Buffer, tuple[int, int]]:
    """The first and last call during which each array without an address must be kept."""
    spans: dict[Buffer, tuple[int, int]] = {}

    def keep(buffer: Buffer, now: int) -> None:
        if not buffer.address:
            spans[buffer] = spans.get(buffer, (now, now))[0], now

    def visit(some: Sequence[Step], now: int) -> int:
        for step in some:
            lasting = list(buffers_of(step))
            if isinstance(step, Repeat):
                # What came before the loop, and its result, are needed on every turn.
                lasting = [step.turn, *(one for one in lasting if one in spans), step.result]
                for buffer in lasting:
                    keep(buffer, now)
                now = visit(step.steps, now)
            for buffer in lasting:
                keep(buffer, now)
            now += 1
        return now

    visit(steps, 0)
    return spans


def lay_out(steps: Sequence[Step]) -> int:
    """Give each array an address, largest first, in the lowest gap that is free while it lives. Returns the bytes."""
    spans, placed = _lifetimes(steps), list[tuple[int, int, int, int]]()
    for buffer in sorted(spans, key=lambda one: -one.size):
        (first, last), offset = spans[buffer], 0
        size = buffer.size + -buffer.size % ALIGNMENT
        for start, end, _, _ in sorted(one for one in placed if one[2] <= last and first <= one[3]):
            if offset + size <= start:
                break
            offset = max(offset, end)
        placed.append((offset, offset + size, first, last))
        buffer.address = f"({buffer.storage.ctype} *)(scratch + {offset // 4})"
    return max((end for _, end, _, _ in placed), default=0)
