"""A bundle's `manifest.json`. Callers get it as the plain JSON object; these types hold the code to its keys."""

import json
import zlib
from collections.abc import Mapping
from typing import Any, ReadOnly, TypedDict


class ListedKeyword(TypedDict):
    name: ReadOnly[str]
    templates: ReadOnly[int]
    members: ReadOnly[int]
    blobs: ReadOnly[list[str]]


class ListedFile(TypedDict):
    bytes: ReadOnly[int]
    crc32: ReadOnly[int]


class MethodFacts(TypedDict, total=False):
    """The default method does not name itself, and only a method with blobs has the other two."""

    method: ReadOnly[str]
    members: ReadOnly[int]
    blob_bytes: ReadOnly[int]


class Manifest(MethodFacts):
    version: ReadOnly[int]
    format: ReadOnly[str]
    base: ReadOnly[str]
    sample_rate: ReadOnly[int]
    block_samples: ReadOnly[int]
    slots: ReadOnly[int]
    lag_frames: ReadOnly[int]
    delay_s: ReadOnly[float]
    storage_bytes: ReadOnly[int]
    state_bytes: ReadOnly[int]
    state: ReadOnly[list[str]]
    table_bytes: ReadOnly[dict[str, int]]
    multiply_adds: ReadOnly[dict[str, int]]
    keywords: ReadOnly[list[ListedKeyword]]
    profile: ReadOnly[Mapping[str, Any]]
    graphs: ReadOnly[Mapping[str, object]]
    files: ReadOnly[dict[str, ListedFile]]


class StoredManifest(Manifest):
    crc32: ReadOnly[int]
    """Of all the rest."""


def manifest_checksum(manifest: Manifest) -> int:
    return zlib.crc32(json.dumps({k: v for k, v in manifest.items() if k != "crc32"}, sort_keys=True).encode())


def manifest_bytes(manifest: Manifest) -> bytes:
    """With its checksum, one key a line."""
    fields = {**manifest, "crc32": manifest_checksum(manifest)}
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items())
    return f"{{\n{lines}\n}}\n".encode()
