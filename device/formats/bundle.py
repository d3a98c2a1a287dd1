"""Reading the folder that `earmark export` writes. docs/exports.md describes it."""

import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.device.errors import EarmarkError
from earmark.device.formats.blob_files import check_status, fitted
from earmark.device.formats.container import MAX_BYTES, StoredArrays
from earmark.device.formats.files import StrPath, read_bytes
from earmark.device.formats.keyword import Keyword, check_name
from earmark.device.formats.manifest import StoredManifest, manifest_checksum
from earmark.device.host.assembly import Program
from earmark.device.host.backend import Machine
from earmark.device.methods.protocol import Model
from earmark.device.methods.registry import METHODS, method_name, stored_model
from earmark.device.stages.values import Port, Values

MANIFEST, TABLES, LAYOUT, ENROLL = "manifest.json", "tables.bin", "layout.json", "enroll.onnx"
VERSION = 4
"""Version 2 is for the histogram method, whose keywords are built in; 3 is for the tables of a separable encoder."""
FORMATS = ("onnx", "tflite", "tables", "c")


class Blobs(NamedTuple):
    """A keyword as a `load` graph takes it. `label` names it in errors."""

    name: str
    blobs: Sequence[bytes]
    label: object

    def unpacked(self, model: Model) -> Keyword:
        return Keyword.of_blobs(self.name, model, [(blob, self.label) for blob in self.blobs])


def set_aside(folder: StrPath) -> Path:
    """Where `export` keeps the earlier bundle for the moment that the new one takes to move in."""
    target = Path(os.path.realpath(folder))
    return target.with_name(f".{target.name[:200]}.earlier")


def recovered(folder: StrPath) -> Path:
    """`folder`, with the earlier bundle put back if an export was killed in that moment."""
    if not os.path.exists(folder):
        with suppress(OSError):
            set_aside(folder).rename(os.path.realpath(folder))
    return Path(folder)


class Bundle:
    def __init__(self, folder: StrPath) -> None:
        self.folder = recovered(folder)
        if not (self.folder / MANIFEST).is_file():
            raise EarmarkError(
                f"{folder}: holds neither keywords nor a bundle; give `.kws` files, or run `earmark export`"
            )
        with self._checked(MANIFEST):
            self.manifest: StoredManifest = json.loads(read_bytes(self.folder / MANIFEST, MAX_BYTES))
            if self.manifest["version"] > VERSION:
                raise EarmarkError(f"{folder}: the bundle is newer than this release reads; upgrade Earmark")
            if self.manifest["crc32"] != manifest_checksum(self.manifest):
                raise ValueError("wrong checksum")
            self.format = self.manifest["format"]
            self.way = METHODS[method_name(self.manifest)]

    @contextmanager
    def _checked(self, name: str) -> Iterator[None]:
        try:
            yield
        except EarmarkError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise EarmarkError(f"{self.folder / name}: is damaged ({error}); copy or export it again") from error

    def read(self, name: str) -> bytes:
        data = read_bytes(self.folder / name, MAX_BYTES)
        with self._checked(name):
            if zlib.crc32(data) != self.manifest["files"][name]["crc32"]:
                raise ValueError("wrong checksum")
        return data

    def tables(self) -> tuple[Model, list[Keyword]]:
        """What a `tables` bundle holds."""
        data, arrays = self.read(TABLES), StoredArrays()
        with self._checked(LAYOUT):
            layout = json.loads(self.read(LAYOUT))
            for table in layout["tables"]:
                arrays.add(table["name"], table["type"], table["shape"], data, table["offset"])
            model, headers = stored_model(layout, arrays), enumerate(layout["keywords"])
            return model, [Keyword.from_stored(model, header, arrays, f"keyword.{n}.") for n, header in headers]

    def blobs(self) -> list[Blobs]:
        keywords = self.manifest["keywords"]
        return [Blobs(one["name"], [self.read(name) for name in one["blobs"]], self.folder) for one in keywords]

    def program(self, keywords: Sequence[Blobs], running: Callable[[Mapping[str, bytes], Values], Machine]) -> Program:
        """The graphs, started and loaded as an app would."""
        manifest, owners, built_in = self.manifest, list[int](), not self.way.has_blobs
        graphs = ["step", "verify", "start", *([] if built_in else ["load"])]
        machine = running({name: self.read(f"{name}.{self.format}") for name in graphs}, {})
        machine.run("start")
        for place, keyword in enumerate(keywords):
            check_name(keyword.name)
            if built_in and keyword.blobs:
                cause = f"{method_name(manifest)} graphs have their keywords built in"
                raise EarmarkError(f"{keyword.label}: {cause}; leave it out")
            owners += [place] * built_in
            for data in keyword.blobs:
                machine.set(Port.BLOB, fitted(data, manifest["blob_bytes"]))
                machine.set(Port.SLOT, np.array([len(owners)], np.int32))
                machine.run("load")
                check_status(int(machine.get(Port.STATUS)[0]), keyword.label)
                owners.append(place)
        names = [keyword.name for keyword in keywords]
        members = [one["members"] for one in manifest["keywords"]] if built_in else [manifest["members"]] * len(names)
        known = manifest["state"], manifest["state_bytes"], manifest["sample_rate"], manifest["lag_frames"]
        return Program(machine, names, members, owners, *known, self.way.waits_for_pause)
