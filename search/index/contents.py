"""An index: a folder of shards, the model that made them, and the list of what they hold."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from earmark.device.errors import EarmarkError
from earmark.device.formats.container import Container, Header, StoredArrays
from earmark.device.formats.files import StrPath
from earmark.search.index.shards import Batch, IndexedFile, present
from earmark.search.matching import embeddings, posteriorgram
from earmark.search.matching.search_method import SearchMethod
from earmark.trainer.base.base_file import Base

METHODS = (embeddings.NAME, posteriorgram.NAME)
CONTENTS, BASE, MIXTURE, LOCK = "contents.index", "model.base", "mixture.index", "lock.index"
REBUILD = "delete the index, and run `earmark index` again"
CONTENTS_FILE = Container(b"EARMARKI", "index", REBUILD)


def is_index(path: StrPath) -> bool:
    return (Path(path) / CONTENTS).is_file()


def check_method(method: str | None) -> None:
    if method not in (None, *METHODS):
        raise EarmarkError(f"there is no method called {method!r}; choose {' or '.join(METHODS)}")


@dataclass(frozen=True, eq=False)
class Index:
    folder: Path
    method: str
    model_id: str | None
    batches: tuple[Batch, ...] = field(repr=False, default=())
    finished: bool = False
    channel: int | None = None

    @property
    def hours(self) -> float:
        return sum(batch.seconds for batch in self.batches) / 3600

    @property
    def recordings(self) -> list[IndexedFile]:
        return [recording for batch in self.batches for recording in batch.recordings]

    @property
    def shards(self) -> list[Path]:
        return [path for batch in self.batches for path in batch.paths(self.folder)]

    def base(self) -> Base:
        """An index keeps its own, so that it stays searchable when a release bundles another."""
        try:
            base = Base.load(self.folder / BASE)
        except EarmarkError as error:
            raise EarmarkError(f"{self.folder}: its {BASE} is missing or damaged; {REBUILD}") from error
        if base.model.id != self.model_id:
            raise EarmarkError(f"{self.folder}: its {BASE} is not the one that it was made with; {REBUILD}")
        return base

    def check_made_with(self, method: str | None, base: Base | None) -> None:
        """None agrees with anything."""
        if method not in (None, self.method):
            raise EarmarkError(f"{self.folder}: was made for the {self.method} method; make another index for {method}")
        if base and base.model.id != self.model_id:
            raise EarmarkError(f"{self.folder}: was not made with that base; leave out --base, or make another index")

    def opened(self, distance: str | None) -> SearchMethod:
        if self.method == posteriorgram.NAME:
            return posteriorgram.method(present(self.folder / MIXTURE), distance or posteriorgram.DISTANCES[0])
        return embeddings.method(self.base())

    def save(self) -> None:
        header = {"method": self.method, "model": self.model_id, "finished": self.finished, "batches": self.batches}
        CONTENTS_FILE.write(self.folder / CONTENTS, header | {"channel": self.channel}, {})

    @classmethod
    def load(cls, folder: StrPath) -> Index:
        def batch(
            name: str, recordings: list[tuple[str, int, int]], shards: int, seconds: float, faults: Header
        ) -> Batch:
            if not (re.fullmatch("[0-9a-f]+", name) and 0 <= shards <= seconds + len(recordings) < 1e9):
                raise ValueError("a batch is out of range")
            return Batch(name, [IndexedFile(*one) for one in recordings], int(shards), seconds, dict(faults))

        def build(header: Header, _: StoredArrays) -> Index:
            check_method(str(header["method"]))
            batches = tuple(batch(*one) for one in header["batches"])
            return cls(
                Path(folder).absolute(),
                header["method"],
                header["model"],
                batches,
                header["finished"],
                header.get("channel"),
            )

        return CONTENTS_FILE.read(Path(folder) / CONTENTS, build)
