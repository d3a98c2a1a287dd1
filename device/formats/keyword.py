"""An enrolled keyword, and the `.kws` file that holds it."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.container import Container, Header, StoredArrays, Tables
from earmark.device.formats.files import StrPath
from earmark.device.methods.protocol import Method, Model, Template
from earmark.device.methods.registry import METHODS, stored_model

MAX_NAME_CHARACTERS = 200
MAX_TEMPLATES = 4
KEYWORD_FILE = Container(b"EARMARKK", "keyword file", "make one with `earmark enroll`")


class Take(NamedTuple):
    """What enrolment measured of one take."""

    duration_s: float
    consistency: float
    """Mean cosine similarity to the other takes after alignment, up to 1."""
    used: bool
    template: int = 0
    source: str = ""
    """The file it came from. Not saved, so that sharing a keyword shares no paths."""


class Room(NamedTuple):
    """How the dial was refitted to the user's own audio."""

    hours: float
    shift: float
    """log10 of how many times the base's false alarms it gave. It is already taken off the templates' scores."""

    def rests_on_more_than(self, refit: Room | None) -> bool:
        """Whether some of its audio was not kept, so that a fit to what was kept would know less."""
        return self.hours > 1.01 * (refit.hours if refit else 0)


def check_name(name: str) -> None:
    """Any text will do, so long as it fits on one line of output."""
    if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME_CHARACTERS:
        raise EarmarkError(f"a keyword's name must be text of 1 to {MAX_NAME_CHARACTERS} characters; choose another")
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name):
        raise EarmarkError(f"the name {name!a} holds a line break, a control code or invalid text; choose another")


@dataclass(frozen=True, eq=False)
class Keyword:
    """An immutable value. It holds the model it was enrolled on, and no audio."""

    name: str
    model: Model = field(repr=False)
    templates: tuple[Template, ...] = field(repr=False)
    """One for each voice, or one for them all."""
    takes: tuple[Take, ...] = field(repr=False, default=())
    negatives: int = 0
    """How many recordings it was taught to ignore."""
    room: Room | None = None
    in_sentences: bool = False
    """Whether it was learnt for being said amid other words."""

    def __post_init__(self) -> None:
        check_name(self.name)
        if not 1 <= len(self.templates) <= MAX_TEMPLATES or len({one.members for one in self.templates}) > 1:
            raise EarmarkError(f"{self.name}: a keyword has 1 to {MAX_TEMPLATES} templates, with one bag size")

    @property
    def method(self) -> str:
        return self.model.method

    @property
    def way(self) -> Method[Any, Any]:
        """Its method itself, where `method` is the name."""
        return METHODS[self.method]

    def blobs(self) -> list[bytes]:
        """One for each template."""
        return [self.way.blob(self.model, template, self.name) for template in self.templates]

    @classmethod
    def of_blobs(cls, name: str, model: Model, blobs: Iterable[tuple[bytes, object]]) -> Keyword:
        """Each blob comes with what to call it in an error."""
        return cls(name, model, tuple(METHODS[model.method].template_in(model, *blob) for blob in blobs))

    @property
    def members(self) -> int:
        return self.templates[0].members

    @property
    def false_alarms_per_hour(self) -> float:
        """What it costs to catch nine in ten noisy copies of the takes. New utterances cost more."""
        return max(float(template.false_alarms_per_hour()[0]) for template in self.templates)

    def in_room(self, room: Room | None) -> Keyword:
        """With this calibration in place of any earlier one."""
        shift = (room.shift if room else 0) - (self.room.shift if self.room else 0)
        return replace(self, templates=tuple(template.stricter(shift) for template in self.templates), room=room)

    def header(self) -> Header:
        takes = [{key: value for key, value in take._asdict().items() if key != "source"} for take in self.takes]
        learnt: Header = {"takes": takes, "negatives": self.negatives, "room": self.room and self.room._asdict()}
        learnt["in_sentences"] = self.in_sentences
        return {"name": self.name, "templates": len(self.templates), **learnt, **self.templates[0].header()}

    def tables(self, prefix: str = "") -> Tables:
        """Its own tables, without the model's."""
        return {
            f"{prefix}template.{index}.{name}": table
            for index, template in enumerate(self.templates)
            for name, table in template.tables().items()
        }

    @classmethod
    def from_stored(cls, model: Model, header: Header, arrays: StoredArrays, prefix: str = "") -> Keyword:
        prefixes = (f"{prefix}template.{number}." for number in range(header["templates"]))
        templates = (METHODS[model.method].stored_template(model, header, arrays, own) for own in prefixes)
        takes = (
            Take(float(take["duration_s"]), float(take["consistency"]), bool(take["used"]), int(take["template"]))
            for take in header["takes"]
        )
        room = header["room"] and Room(float(header["room"]["hours"]), float(header["room"]["shift"]))
        learnt = tuple(takes), int(header["negatives"]), room, bool(header.get("in_sentences"))
        return cls(header["name"], model, tuple(templates), *learnt)

    @checked
    def save(self, path: StrPath) -> None:
        header, tables = self.model.header() | self.header(), {**self.model.tables(), **self.tables()}
        KEYWORD_FILE.write(path, header, tables, self.model.format_version)

    @classmethod
    @checked
    def load(cls, path: StrPath) -> Keyword:
        def build(header: Header, arrays: StoredArrays) -> Keyword:
            return cls.from_stored(stored_model(header, arrays), header, arrays)

        return KEYWORD_FILE.read(path, build)
