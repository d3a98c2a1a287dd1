"""An enrolled keyword, and the `.kws` file that holds it."""

import unicodedata
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from earmark.device.arguments import checked
from earmark.device.container import Container, Header, StoredArrays, Tables
from earmark.device.errors import EarmarkError
from earmark.device.files import StrPath
from earmark.device.histogram.classifier import Classifier
from earmark.device.histogram.model import HistogramModel
from earmark.device.model import Model
from earmark.device.template import Template

AnyModel = Model | HistogramModel
METHODS = (Model.method, HistogramModel.method)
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


def check_name(name: str) -> None:
    """Any text will do, so long as it fits on one line of output."""
    if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME_CHARACTERS:
        raise EarmarkError(f"a keyword's name must be text of 1 to {MAX_NAME_CHARACTERS} characters; choose another")
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name):
        raise EarmarkError(f"the name {name!a} holds a line break, a control code or invalid text; choose another")


def stored_model(header: Header, arrays: StoredArrays) -> AnyModel:
    is_histogram = header.get("method") == HistogramModel.method
    return HistogramModel.from_stored(arrays) if is_histogram else Model.from_stored(header, arrays)


@dataclass(frozen=True, eq=False)
class Keyword:
    """An immutable value. It holds the model it was enrolled on, and no audio."""

    name: str
    model: AnyModel = field(repr=False)
    templates: tuple[Template | Classifier, ...] = field(repr=False)
    """One for each voice, or the histogram method's one classifier for them all."""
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
    def classifier(self) -> Classifier | None:
        return first if isinstance(first := self.templates[0], Classifier) else None

    def aligned(self, job: str) -> tuple[Model, list[Template]]:
        """Its model and templates, for a `job` that only the default method can do."""
        if not isinstance(self.model, Model):
            raise EarmarkError(f"{self.name}: {job} is not for histogram keywords; enrol it without --method histogram")
        return self.model, [one for one in self.templates if isinstance(one, Template)]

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
        layout = {"layout": self.classifier.layout._asdict()} if self.classifier else {}
        return {"name": self.name, "templates": len(self.templates), **learnt, **layout}

    def tables(self, prefix: str = "") -> Tables:
        """Its own tables, without the model's."""
        return {
            f"{prefix}template.{index}.{name}": table
            for index, template in enumerate(self.templates)
            for name, table in template.tables().items()
        }

    @classmethod
    def from_stored(cls, model: AnyModel, header: Header, arrays: StoredArrays, prefix: str = "") -> Keyword:
        templates = (
            Template.from_stored(model, arrays, own)
            if isinstance(model, Model)
            else Classifier.from_stored(model, header, arrays, own)
            for own in (f"{prefix}template.{number}." for number in range(header["templates"]))
        )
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
