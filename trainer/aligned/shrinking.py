"""A keyword with a smaller bag, calibrated again."""

from dataclasses import replace

from earmark.device.errors import EarmarkError
from earmark.device.formats.keyword import Keyword
from earmark.device.methods.aligned.method import aligned_parts
from earmark.device.methods.aligned.model import Network
from earmark.device.stages.ops import NUMPY
from earmark.trainer.aligned.embedded_audio import EmbeddedAudio
from earmark.trainer.aligned.family import sharing_false_alarms
from earmark.trainer.aligned.learning import calibrated, with_members
from earmark.trainer.base.base_file import Base


def shrunk(keyword: Keyword, members: int, base: Base) -> Keyword:
    if members == keyword.members:
        return keyword
    _, whole = aligned_parts(keyword, "a smaller bag")
    if members > keyword.members:
        raise EarmarkError(f"{keyword.name}: has a bag of {keyword.members}; export with --members {keyword.members}")
    speech = EmbeddedAudio(Network(NUMPY, base.model), base.calibration)
    templates = [calibrated(NUMPY, with_members(template, members), speech) for template in whole]
    return replace(keyword, templates=sharing_false_alarms(templates, speech), room=None).in_room(keyword.room)
