"""Graphs as one C file: its tables, its loops, and a routine for each graph that calls them in order."""

from collections.abc import Iterator, Mapping, Sequence

from earmark.export.c.writer.buffers import Buffer, Home
from earmark.export.c.writer.constants import Constants
from earmark.export.c.writer.function import Function
from earmark.export.c.writer.fusion import Style
from earmark.export.c.writer.schedule import Repeat, Schedule, Step, buffers_of
from earmark.export.c.writer.scratch import lay_out
from earmark.export.graphs.graph import Graph

GENERATED = "/* Written by `earmark export` from the recorded graphs. Export again rather than edit it. */"


class SourceFile:
    def __init__(self, header: str) -> None:
        self._header, self._constants = header, Constants()
        self._functions: dict[str, str] = {}
        self._routines: list[str] = []
        self._used: set[Buffer] = set()
        self.scratch_bytes = 0

    @property
    def table_bytes(self) -> int:
        return self._constants.size(self._used)

    def add(self, signature: str, graph: Graph, homes: Mapping[str, Home], style: Style, int8: bool = False) -> None:
        """`signature` has `float *scratch`, and all that the homes' addresses name. `int8` is for the encoder."""
        steps = Schedule(graph, homes, self._constants, style, int8).steps
        scratch_bytes = lay_out(steps)
        self.scratch_bytes = max(self.scratch_bytes, scratch_bytes)
        self._used.update(buffer for step in steps for buffer in buffers_of(step))
        lines = [*(["    (void)scratch;"] if not scratch_bytes else []), *self._calls(steps, 1)]
        self._routines.append("\n".join([signature, "{", *lines, "}", ""]))

    def _call(self, function: Function) -> str:
        name = self._functions.setdefault(function.text, f"{function.kind}_{len(self._functions)}")
        arguments = (
            f"{one.address} + {offset}" if offset else one.address for one, offset in function.arguments.values()
        )
        return f"{name}({', '.join(arguments)});"

    def _calls(self, steps: Sequence[Step], depth: int) -> Iterator[str]:
        indent, turn = "    " * depth, f"turn{depth}"
        for step in steps:
            if isinstance(step, Repeat):
                yield f"{indent}for (int32_t {turn} = 0; {turn} < {step.turns}; {turn}++) {{"
                yield f"{indent}    memcpy({step.turn.address}, &{turn}, sizeof {turn});"
                yield from self._calls(step.steps, depth + 1)
                yield f"{indent}}}"
            else:
                yield indent + self._call(step)

    def text(self) -> str:
        includes = f'{GENERATED}\n#include "{self._header}"\n#include "kernels.h"\n'
        functions = (f"EM_LOOP {name}{text}" for text, name in self._functions.items())
        return "\n".join([includes, *self._constants.definitions(self._used), *functions, *self._routines])
