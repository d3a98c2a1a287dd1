"""The default method, as the protocol has it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from earmark.device.errors import EarmarkError
from earmark.device.formats.blob_files import check_status, fitted
from earmark.device.formats.container import Header, StoredArrays
from earmark.device.formats.int8 import dequantize
from earmark.device.methods.aligned import blob
from earmark.device.methods.aligned.model import AlignedModel
from earmark.device.methods.aligned.scorer import AlignedGroup
from earmark.device.methods.aligned.template import AlignedTemplate
from earmark.device.methods.aligned.vote import BAG_SIZES, MEMBERS
from earmark.device.methods.protocol import Summary
from earmark.device.stages.ops import NUMPY

if TYPE_CHECKING:
    from earmark.device.formats.keyword import Keyword

SAME_WORD = 0.7
"""Two enrolments from much the same takes are this alike in every row."""


class Aligned:
    waits_for_pause, has_blobs, fusion_strength = False, True, 1.0

    def stored_model(self, header: Header, arrays: StoredArrays) -> AlignedModel:
        return AlignedModel.from_stored(header, arrays)

    def stored_template(
        self, model: AlignedModel, header: Header, arrays: StoredArrays, prefix: str
    ) -> AlignedTemplate:
        return AlignedTemplate.from_stored(model, arrays, prefix)

    def group_key(self, template: AlignedTemplate) -> int:
        return template.members

    def group(self, model: AlignedModel, templates: Sequence[AlignedTemplate], suffix: str) -> AlignedGroup:
        return AlignedGroup(model, templates[0].members, len(templates), suffix, templates)

    def blob(self, model: AlignedModel, template: AlignedTemplate, label: object) -> bytes:
        return blob.pack(NUMPY, model, template).tobytes()

    def template_in(self, model: AlignedModel, data: bytes, label: object) -> AlignedTemplate:
        stated = int.from_bytes(data[blob.MEMBERS_AT : blob.MEMBERS_AT + 1])
        members = stated if stated in BAG_SIZES else MEMBERS
        faults, template = blob.unpack(NUMPY, model, members, fitted(data, blob.blob_bytes(model, members)))
        check_status(int(NUMPY.first_of(faults)[0]), label)
        return template

    def summary(self, templates: Sequence[AlignedTemplate], in_sentences: bool) -> Summary:
        bags = f"{len(templates)} voice{'s' * (len(templates) > 1)}, {templates[0].members} classifiers each"
        return Summary(bags + ", learnt for sentences" * in_sentences, "noisy copies of the takes", True)


def has_frames(keyword: Keyword) -> bool:
    """Whether it holds the word's own frames, which can be played, compared and searched for."""
    return isinstance(keyword.model, AlignedModel)


def aligned_parts(keyword: Keyword, job: str) -> tuple[AlignedModel, list[AlignedTemplate]]:
    """Its model and templates, for a `job` that only this method can do."""
    if not isinstance(keyword.model, AlignedModel):
        raise EarmarkError(
            f"{keyword.name}: {job} is not for {keyword.method} keywords; enrol it with --method aligned"
        )
    return keyword.model, [one for one in keyword.templates if isinstance(one, AlignedTemplate)]


def is_same_word(keyword: Keyword, data: bytes) -> bool:
    """A blob has no name, so it is known by its template."""
    model, templates = aligned_parts(keyword, "a blob")
    try:
        theirs = dequantize(NUMPY, Aligned().template_in(model, data, "").frames)
    except EarmarkError:
        return False
    return any((dequantize(NUMPY, one.frames) * theirs).sum(1).min() > SAME_WORD for one in templates)
