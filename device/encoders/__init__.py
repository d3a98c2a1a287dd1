"""The networks that turn log-mel frames into embeddings, one file a kind."""

from dataclasses import fields
from typing import Any

from earmark.device.encoders.clarity import ClarityShape
from earmark.device.encoders.convolutional import ConvolutionalShape
from earmark.device.encoders.network import EncoderShape
from earmark.device.encoders.separable import SeparableShape

KINDS: tuple[type[EncoderShape], ...] = (ConvolutionalShape, SeparableShape, ClarityShape)


def stored_shape(stored: dict[str, Any]) -> EncoderShape:
    for kind in KINDS:
        if {field.name for field in fields(kind)} == set(stored):
            settings: dict[str, Any] = stored | {"dilations": tuple(stored["dilations"])}
            return kind(**settings)
    raise ValueError("the encoder is of no known kind")
