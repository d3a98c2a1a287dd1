"""The ways of spotting, by name. The first is the default."""

from collections.abc import Mapping
from typing import Any

from earmark.device.formats.container import Header, StoredArrays
from earmark.device.methods.aligned.method import Aligned
from earmark.device.methods.histogram.method import Histogram
from earmark.device.methods.protocol import Method, Model

METHODS: dict[str, Method[Any, Any]] = {"aligned": Aligned(), "histogram": Histogram()}
DEFAULT_METHOD = next(iter(METHODS))


def method_name(header: Mapping[str, Any]) -> str:
    """Files of the default method do not name it."""
    return header.get("method", DEFAULT_METHOD)


def stored_model(header: Header, arrays: StoredArrays) -> Model:
    return METHODS[method_name(header)].stored_model(header, arrays)
