"""Several people's templates under one name and one dial."""

import math
from collections.abc import Sequence

import numpy as np

from earmark.device.methods.aligned.template import AlignedTemplate
from earmark.device.stages.ops import NUMPY
from earmark.trainer.aligned.embedded_audio import EmbeddedAudio
from earmark.trainer.aligned.learning import proposals
from earmark.trainer.aligned.proposer import proposal_count

WORST = 12
SAME_EVENT_FRAMES = 25


def sharing_false_alarms(templates: Sequence[AlignedTemplate], speech: EmbeddedAudio) -> tuple[AlignedTemplate, ...]:
    """Each is made stricter by as much as they raise the rate together. Alarms that they share count once."""
    if len(templates) == 1:
        return tuple(templates)
    found = (proposals(NUMPY, template, speech, proposal_count(speech)) for template in templates)
    worst = [peaks[np.argsort(-margins)[:WORST]] for peaks, margins in found]

    def events(peaks: np.ndarray) -> int:
        return 1 + int((np.diff(np.sort(peaks)) > SAME_EVENT_FRAMES).sum())

    shift = math.log10(events(np.concatenate(worst)) / np.mean([events(peaks) for peaks in worst]))
    return tuple(template.stricter(shift) for template in templates)
