"""What may stand for a keyword: a `Keyword`, a `.kws` file, a bundle, or a blob beside a bundle."""

import os
from pathlib import Path
from typing import NamedTuple

from earmark.device.errors import EarmarkError
from earmark.device.formats.blob_files import SUFFIX, read_blob
from earmark.device.formats.bundle import Blobs, Bundle, recovered
from earmark.device.formats.container import flattened
from earmark.device.formats.files import StrPath
from earmark.device.formats.keyword import Keyword
from earmark.device.host.assembly import Keywords, listed, loaded
from earmark.device.methods.protocol import Model
from earmark.firmware_profiles.profile import Profile


class Loadout(NamedTuple):
    bundle: Bundle | None
    keywords: list[Keyword]
    """All of them, unless the bundle holds graphs."""
    blobs: list[Blobs]
    """All of them, if it does."""
    storage_bytes: int

    @property
    def graphs(self) -> Bundle | None:
        return self.bundle if self.bundle and self.bundle.format != "tables" else None

    @property
    def waits_for_pause(self) -> bool:
        return any(one.way.waits_for_pause for one in (*self.keywords, self.bundle) if one)

    def profile(self, given: Profile | StrPath | None) -> Profile | None:
        """The one given, or else the bundle's own."""
        if given is not None:
            return self.binding(Profile.load(given))
        return self.binding(Profile.from_data(self.bundle.manifest["profile"])) if self.bundle else None

    def binding(self, profile: Profile) -> Profile:
        """The budgets that apply to these keywords."""
        return profile.without_delay() if self.waits_for_pause else profile


def _stored_bytes(given: list[Keyword | Path]) -> int:
    """A file counts its size, and a `Keyword` its tables."""
    keywords = [one for one in given if isinstance(one, Keyword)]
    owners: list[Model | Keyword] = [*{keyword.model.id: keyword.model for keyword in keywords}.values(), *keywords]
    tables = sum(array.nbytes for owner in owners for array in flattened(owner.tables()).values())
    return tables + sum(os.path.getsize(one) for one in given if isinstance(one, Path))


def loadout_of(keywords: Keywords) -> Loadout:
    given = [one if isinstance(one, Keyword) else recovered(one) for one in listed(keywords)]
    folders = [one for one in given if isinstance(one, Path) and one.is_dir()]
    blob_files = [one for one in given if isinstance(one, Path) and one.suffix == SUFFIX and one not in folders]
    whole = [one for one in given if one not in folders and one not in blob_files]
    if len(folders) > 1:
        raise EarmarkError(f"{folders[1]}: is a second bundle; export all the keywords as one")
    if blob_files and not folders:
        raise EarmarkError(f"{blob_files[0]}: a blob has no model; give its bundle too, or run `earmark convert`")
    found = loaded(whole)
    if not folders:
        return Loadout(None, found, [], _stored_bytes(whole))
    bundle, extra = Bundle(folders[0]), [Blobs(path.stem, [read_blob(path)], path) for path in blob_files]
    if bundle.format == "c":
        raise EarmarkError(f"{folders[0]}: is C source; run `make` there, or give the `.kws` files that it came from")
    # A bundle's storage already counts a keyword for each of its slots.
    storage = bundle.manifest["storage_bytes"]
    if bundle.format != "tables":
        packed = [Blobs(keyword.name, keyword.blobs(), keyword.name) for keyword in found]
        return Loadout(bundle, [], bundle.blobs() + packed + extra, storage)
    model, own = bundle.tables()
    return Loadout(bundle, own + found + [one.unpacked(model) for one in extra], [], storage)
