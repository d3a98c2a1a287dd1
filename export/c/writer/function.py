"""One C function, as it is written. It knows its arrays only as parameters, so equal functions can be shared."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from earmark.export.c.writer.buffers import BLOB, Buffer
from earmark.export.c.writer.indices import Index, Place


class Function:
    def __init__(self, kind: str, *writes: Buffer) -> None:
        self.kind, self.writes = kind, writes
        self._lines: list[str] = []
        self._parameters: dict[tuple[Buffer, int], str] = {}
        self._depth, self._locals = 1, 0

    def line(self, text: str) -> None:
        self._lines.append("    " * self._depth + text)

    def name(self, stem: str) -> str:
        self._locals += 1
        return f"{stem}{self._locals}"

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.line(f"{header} {{")
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    @contextmanager
    def loop(self, count: int) -> Iterator[Index]:
        if count == 1:
            yield Index()
            return
        counter = self.name("i")
        with self.block(f"for (int {counter} = 0; {counter} < {count}; {counter}++)"):
            yield Index.of(counter, count)

    @contextmanager
    def loops(self, shape: Sequence[int]) -> Iterator[Place]:
        with ExitStack() as nest:
            yield [nest.enter_context(self.loop(size)) for size in shape]

    def pointer(self, buffer: Buffer, offset: int = 0) -> str:
        return self._parameters.setdefault((buffer, offset), f"p{len(self._parameters)}")

    def element(self, buffer: Buffer, flat: Index) -> str:
        """The caller adds a fixed offset, so that functions which differ only in that are one."""
        offset = flat.constant if buffer not in self.writes and 0 <= flat.constant < buffer.count else 0
        return f"{self.pointer(buffer, offset)}[{flat + -offset}]"

    def load(self, buffer: Buffer, flat: Index) -> str:
        if buffer.storage is BLOB:
            return f"em_blob_byte({self.pointer(buffer)}, {flat})"
        return buffer.storage.load.format(self.element(buffer, flat))

    def store(self, buffer: Buffer, flat: Index, expression: str) -> None:
        self.line(f"{self.element(buffer, flat)} = {buffer.storage.store.format(expression)};")

    @property
    def arguments(self) -> dict[str, tuple[Buffer, int]]:
        """Those that the body came to use."""
        used = set(re.findall(r"\bp\d+\b", "\n".join(self._lines)))
        return {name: argument for argument, name in self._parameters.items() if name in used}

    @property
    def text(self) -> str:
        """All that follows its name."""
        parameters = (
            f"{buffer.storage.ctype}{'' if buffer in self.writes else ' const'} *restrict {name}"
            for name, (buffer, _) in self.arguments.items()
        )
        return "\n".join([f"({', '.join(parameters)})", "{", *self._lines, "}", ""])
