"""A base model: the model that listens, and the encoded speech that enrolment learns against."""

from dataclasses import dataclass
from pathlib import Path

from earmark.device.arguments import checked
from earmark.device.container import Container, Header, StoredArrays
from earmark.device.errors import EarmarkError
from earmark.device.files import StrPath
from earmark.device.int8 import Int8
from earmark.device.model import Model

BUNDLED = Path(__file__).parent / "data" / "multilingual.base"
NOISE_HOPS = 320
BASE_FILE = Container(b"EARMARKB", "base model", "make one with `earmark train-base`")


@dataclass(frozen=True, eq=False)
class Base:
    model: Model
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
    def given(cls, base: Base | StrPath | None) -> Base:
        return base if isinstance(base, Base) else cls.load(BUNDLED if base is None else base)

    @classmethod
    @checked
    def load(cls, path: StrPath = BUNDLED) -> Base:
        def build(header: Header, arrays: StoredArrays) -> Base | None:
            if "method" in header:
                return None
            model = Model.from_stored(header, arrays)
            bank, calibration = (arrays.int8(name, -1, model.shape.outputs) for name in ("bank", "calibration"))
            noise = arrays.int8("noise", -1, model.front.bands)
            if len(noise.values) % NOISE_HOPS:
                raise ValueError("the noise is not in whole clips")
            return cls(model, bank, calibration, noise)

        if not (found := BASE_FILE.read(path, build)):
            raise EarmarkError(f"{path}: is a base for the histogram method; give --method histogram, or another base")
        return found
