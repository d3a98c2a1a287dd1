"""A base model: the model that listens, and the encoded speech that enrolment learns against."""

import os
from dataclasses import dataclass
from pathlib import Path

from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.container import Container, Header, StoredArrays
from earmark.device.formats.files import StrPath
from earmark.device.formats.int8 import Int8
from earmark.device.methods.aligned.model import AlignedModel

BUNDLED = Path(__file__).parent.parent / "data" / "multilingual.base"
NOISE_HOPS = 320
BASE_FILE = Container(b"EARMARKB", "base model", "make one with `earmark train-base`")


@dataclass(frozen=True, eq=False)
class Base:
    model: AlignedModel
    bank: Int8
    """Embeddings of speech, from which a keyword's hard negatives are drawn."""
    calibration: Int8
    """Embeddings of other speech, on which its false alarms are counted."""
    noise: Int8
    """Log-mel frames of noise in clips of `NOISE_HOPS`, which is mixed into copies of the takes."""

    @checked
    def save(self, path: StrPath, job: str = "") -> None:
        own = {"bank": self.bank, "calibration": self.calibration, "noise": self.noise}
        BASE_FILE.write(
            path, self.model.header() | {"job": job}, {**self.model.tables(), **own}, self.model.format_version
        )

    @classmethod
    def given(cls, base: object) -> Base:
        """Itself, a path, or None or "bundled" for the bundled one."""
        if isinstance(base, str | os.PathLike | None):
            return cls.load(BUNDLED if base is None or base == "bundled" else base)
        if not isinstance(base, Base):
            raise EarmarkError("only another method takes that base; give its --method, or leave the base out")
        return base

    @classmethod
    @checked
    def load(cls, path: StrPath = BUNDLED) -> Base:
        def build(header: Header, arrays: StoredArrays) -> Base | None:
            if "method" in header:
                return None
            model = AlignedModel.from_stored(header, arrays)
            bank, calibration = (arrays.int8(name, -1, model.shape.outputs) for name in ("bank", "calibration"))
            noise = arrays.int8("noise", -1, model.front.bands)
            if len(noise.values) % NOISE_HOPS:
                raise ValueError("the noise is not in whole clips")
            return cls(model, bank, calibration, noise)

        if not (found := BASE_FILE.read(path, build)):
            raise EarmarkError(f"{path}: is a base for another method; give --method histogram, or another base")
        return found
