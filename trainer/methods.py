"""What each method provides for training. It is the module `method` in the folder of the method's name."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from earmark.audio.decoding import Samples
from earmark.device.errors import check_choice
from earmark.device.formats.files import Paths, StrPath
from earmark.device.formats.keyword import Keyword
from earmark.device.methods.registry import DEFAULT_METHOD, METHODS
from earmark.trainer.enrol.material import Material, Settings
from earmark.trainer.progress import Progress
from earmark.trainer.takes.reading import Recording

type Scores = dict[str, tuple[float, bool]]
"""Each keyword's score, and whether it is accepted."""


class Enroller(Protocol):
    def keyword(self, name: str, material: Material) -> Keyword: ...

    def used_takes(self, keyword: Keyword, material: Material) -> list[Recording]: ...


class NewBase(Protocol):
    def save(self, path: StrPath, job: str = "") -> None: ...


class Training(Protocol):
    BUNDLED: Path
    OPTIONS: tuple[str, ...]
    """Those of enrolment that not every method takes."""

    def enroller(self, settings: Settings, sample_rate: int) -> Enroller: ...

    def settings_of(self, keyword: Keyword) -> Settings:
        """As far as the keyword itself tells them."""

    def new_base(self, audio: Paths, noise: Paths, progress: Progress, output: str, **options: Any) -> NewBase: ...

    def word_judge(self, keywords: Sequence[Keyword]) -> Callable[[Samples], Scores] | None:
        """Its own way to classify a word said alone, if it has one besides listening."""


def training_of(method: str | None) -> Training:
    """It is loaded only now, as a method may need libraries that the others do not."""
    check_choice("method", name := method or DEFAULT_METHOD, METHODS)
    return cast(Training, import_module(f"earmark.trainer.{name}.method"))
