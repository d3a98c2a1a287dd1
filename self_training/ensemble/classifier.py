"""The published method's final classifier, and its export."""

from typing import Any, NamedTuple

import numpy as np

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath, write_bytes
from earmark.device.stages.ops import Array

OPSETS, IR_VERSION, PRODUCER = {"": 17, "ai.onnx.ml": 3}, 8, "earmark improve"
MAGIC = bytes([0x08, IR_VERSION, 0x12, len(PRODUCER)]) + PRODUCER.encode()
"""How such a file starts: ONNX has no magic number, but these are its first two fields."""
TOLERANCE = 1e-4


class SegmentClassifier(NamedTuple):
    boosting: Any
    """A scikit-learn `GradientBoostingClassifier` of a segment's 68 features."""
    window_s: float
    examples: Array
    """The features that it was trained on."""
    members: tuple[str, ...]
    """The ensemble that labelled them."""
    f1: float
    """The ensemble's, cross-validated on the takes and the drawn negatives."""

    def save(self, path: StrPath) -> None:
        """As ONNX, once ONNX Runtime has agreed with scikit-learn on every example."""
        from skl2onnx import convert_sklearn
        from skl2onnx.common.data_types import FloatTensorType

        from earmark.export.backends.onnx_backend import open_session

        inputs = [("features", FloatTensorType([None, self.examples.shape[1]]))]
        model = convert_sklearn(self.boosting, "segments", inputs, target_opset=OPSETS, options={"zipmap": False})
        model.ir_version, model.producer_name = IR_VERSION, PRODUCER
        model.metadata_props.add(key="window_s", value=str(self.window_s))
        data = model.SerializeToString()
        session = open_session(data)
        (found,) = session.run(["probabilities"], {"features": self.examples})
        if not (gap := np.abs(found - self.boosting.predict_proba(self.examples)).max()) <= TOLERANCE:
            raise EarmarkError(f"{path}: not written, as it differs from scikit-learn by {gap:.2g}; upgrade skl2onnx")
        write_bytes(path, data)
