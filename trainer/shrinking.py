"""A keyword with a smaller bag, calibrated again."""

from dataclasses import replace

from earmark.device.errors import EarmarkError
from earmark.device.keyword import Keyword
from earmark.device.model import Network
from earmark.device.ops import NUMPY
from earmark.trainer.base import Base
from earmark.trainer.family import sharing_false_alarms
from earmark.trainer.learning import calibrated, with_members
from earmark.trainer.reel import Reel


def shrunk(keyword: Keyword, members: int, base: Base) -> Keyword:
    if members == keyword.members:
        return keyword
    _, whole = keyword.aligned("a smaller bag")
    if members > keyword.members:
        raise EarmarkError(f"{keyword.name}: has a bag of {keyword.members}; export with --members {keyword.members}")
    speech = Reel(Network(NUMPY, base.model), base.calibration)
    templates = [calibrated(NUMPY, with_members(template, members), speech) for template in whole]
    return replace(keyword, templates=sharing_false_alarms(templates, speech), room=None).in_room(keyword.room)
