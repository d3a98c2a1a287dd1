"""A device profile: the hardware, the build that suits it, and its budgets. docs/profiles.md describes the file."""

import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, get_origin

from earmark.device.arguments import checked
from earmark.device.encoders.network import FRAME_S
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath, read_bytes
from earmark.device.host.assembly import MAX_KEYWORDS
from earmark.device.host.backend import BACKENDS

FOLDER = Path(__file__).parent
BLOCKS_MS = (40, 80, 160, 320)
MICROCONTROLLER = "microcontroller"


@dataclass(frozen=True)
class Hardware:
    description: str = ""
    source: str = ""
    runtime: str = "python"
    architectures: tuple[str, ...] = ()
    """As `uname -m` prints them. None means any."""
    model: str = ""
    """How the board's or the processor's name starts."""
    core: str = ""
    """What to emulate, as GCC's `-mcpu` names it."""
    clock_mhz: float = math.inf


@dataclass(frozen=True)
class Build:
    block_ms: int = 80
    templates: int = 8
    backends: tuple[str, ...] = BACKENDS
    """The first that is installed is used."""


@dataclass(frozen=True)
class Budget:
    storage_kb: float = math.inf
    state_kb: float = math.inf
    rss_mb: float = math.inf
    cpu_share: float = math.inf
    delay_ms: float = math.inf
    million_instructions: float = math.inf
    """For a second of speech."""


def _section[T: (Hardware, Build, Budget)](kind: type[T], name: str, given: Any) -> T:
    types = {field.name: field.type for field in fields(kind)}
    values: dict[str, Any] = {}
    if not isinstance(given, dict):
        raise ValueError(f"`{name}` must be a section")
    for key, value in given.items():
        if key not in types:
            raise ValueError(f"`{name}.{key}` is unknown; [{name}] takes {', '.join(types)}")
        if get_origin(types[key]) is tuple:
            fits, wanted = isinstance(value, list) and all(isinstance(one, str) for one in value), "a list of names"
        elif types[key] is str:
            fits, wanted = isinstance(value, str), "text"
        else:
            fits = type(value) in (int, types[key]) and value > 0
            wanted = f"a {'whole ' * (types[key] is int)}number above 0"
        if not fits:
            raise ValueError(f"`{name}.{key}` must be {wanted}")
        values[key] = tuple(value) if isinstance(value, list) else value
    return kind(**values)


@dataclass(frozen=True)
class Profile:
    name: str
    hardware: Hardware
    build: Build
    listening: Budget
    enrolment: Budget

    @property
    def block_frames(self) -> int:
        return round(self.build.block_ms / 1000 / FRAME_S)

    @property
    def is_microcontroller(self) -> bool:
        return self.hardware.runtime == MICROCONTROLLER

    def unlimited(self) -> Profile:
        """The same build, for measuring what may not fit."""
        return replace(self, build=replace(self.build, templates=MAX_KEYWORDS), listening=Budget())

    def without_delay(self) -> Profile:
        """For a method that waits for a pause however fast the device is."""
        return replace(self, listening=replace(self.listening, delay_ms=math.inf))

    def as_data(self) -> dict[str, Any]:
        """For JSON, which has no infinity."""

        def finite(items: list[tuple[str, Any]]) -> dict[str, Any]:
            return {key: list(x) if isinstance(x, tuple) else x for key, x in items if x != math.inf}

        return asdict(self, dict_factory=finite)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Profile:
        if unknown := [key for key in data if key not in {field.name for field in fields(cls)}]:
            raise ValueError(f"`{unknown[0]}` is unknown; the sections are hardware, build, listening and enrolment")
        build = _section(Build, "build", data.get("build", {}))
        if build.block_ms not in BLOCKS_MS:
            raise ValueError(f"`build.block_ms` must be one of {', '.join(map(str, BLOCKS_MS))}")
        if build.templates > MAX_KEYWORDS:
            raise ValueError(f"`build.templates` must be at most {MAX_KEYWORDS}")
        if not build.backends or not set(build.backends) <= set(BACKENDS):
            raise ValueError(f"`build.backends` must list some of {', '.join(BACKENDS)}")
        budgets = (_section(Budget, name, data.get(name, {})) for name in ("listening", "enrolment"))
        return cls(str(data["name"]), _section(Hardware, "hardware", data.get("hardware", {})), build, *budgets)

    @classmethod
    @checked
    def load(cls, given: Profile | StrPath) -> Profile:
        """A bundled profile by name, or a TOML file."""
        if isinstance(given, Profile):
            return given
        bundled = {path.stem: path for path in sorted(FOLDER.glob("*.toml"))}
        path = bundled.get(given, Path(given)) if isinstance(given, str) else Path(given)
        if not os.path.exists(path):
            raise EarmarkError(f"{given}: is no profile; choose from {', '.join(bundled)}, or give a TOML file")
        # Imported here, as it costs memory that listening without a profile need not pay.
        import tomllib

        data = read_bytes(path, 1 << 20)
        try:
            return cls.from_data({"name": path.stem} | tomllib.loads(data.decode("utf-8-sig")))
        except UnicodeDecodeError as error:
            raise EarmarkError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
        except ValueError as error:
            raise EarmarkError(f"{path}: {error}; correct the profile") from error
