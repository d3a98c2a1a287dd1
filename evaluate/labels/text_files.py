"""Reading text files as editors, spreadsheets and shells save them, and finding the files that they name."""

import codecs
import os
import unicodedata
from pathlib import Path

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath, read_bytes

MAX_BYTES = 200_000_000


def read_lines(path: StrPath) -> list[str]:
    """UTF-8 or UTF-16, with any line endings."""
    data = read_bytes(path, MAX_BYTES)
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        # Nothing in the file says which code page it is in, and a wrong guess would garble the names.
        text = "\0"
    if "\0" in text:
        raise EarmarkError(f'{path}: is not Unicode text; save it as UTF-8 (in Excel, as "CSV UTF-8")')
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def caseless(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


class FileFinder:
    """Finds a file whose name was written on another system: with backslashes, or in another case or Unicode form."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def _entry(self, folder: Path, name: str) -> Path:
        if os.path.exists(folder / name) or not os.path.isdir(folder):
            return folder / name
        if folder not in self._listings:
            self._listings[folder] = {}
            for entry in os.listdir(folder):
                self._listings[folder].setdefault(caseless(entry), []).append(entry)
        alike = self._listings[folder].get(caseless(name), [])
        return folder / (alike[0] if len(alike) == 1 else name)

    def find(self, name: str, *folders: Path) -> Path | None:
        """In the first of the folders that has it."""
        for folder in folders:
            if not os.path.isfile(found := folder / name):
                found = folder
                for part in Path(name.replace("\\", "/")).parts:
                    found = self._entry(found, part)
            if os.path.isfile(found):
                return found
        return None
