"""The histogram method, as the protocol has it."""

from collections.abc import Sequence

from earmark.device.errors import EarmarkError
from earmark.device.formats.blob_files import Status, refusal
from earmark.device.formats.container import Header, StoredArrays
from earmark.device.methods.histogram.classifier import Classifier
from earmark.device.methods.histogram.model import HistogramModel
from earmark.device.methods.histogram.scorer import HistogramGroup
from earmark.device.methods.protocol import Summary


class Histogram:
    waits_for_pause, has_blobs, fusion_strength = True, False, 0.0

    def stored_model(self, header: Header, arrays: StoredArrays) -> HistogramModel:
        return HistogramModel.from_stored(arrays)

    def stored_template(self, model: HistogramModel, header: Header, arrays: StoredArrays, prefix: str) -> Classifier:
        return Classifier.from_stored(model, header, arrays, prefix)

    def group_key(self, template: Classifier) -> None:
        return None

    def group(self, model: HistogramModel, templates: Sequence[Classifier], suffix: str) -> HistogramGroup:
        return HistogramGroup(model, templates, suffix)

    def blob(self, model: HistogramModel, template: Classifier, label: object) -> bytes:
        raise EarmarkError(f"{label}: a blob is not for histogram keywords; enrol it with --method aligned")

    def template_in(self, model: HistogramModel, data: bytes, label: object) -> Classifier:
        raise refusal(Status.OTHER_BASE, label)

    def summary(self, templates: Sequence[Classifier], in_sentences: bool) -> Summary:
        (one,) = templates
        words = f"{one.word_members} {one.layout.kernel} word SVMs on {len(one.support.scale)} support vectors"
        bags = f"{words}, each with {one.members // one.word_members} sentence SVMs"
        return Summary(f"The histogram method: {bags}", "of its training sentences", False)
