"""A stream's start, which is the state after long silence, without running the encoder on that silence."""

from dataclasses import replace

import numpy as np

from earmark.device.host.backend import NumpyMachine
from earmark.device.methods.aligned.scorer import AlignedGroup
from earmark.device.stages.ops import Ops
from earmark.device.stages.pipeline import Pipeline
from earmark.device.stages.values import Port, Stage, Values


def _shared_state(pipeline: Pipeline, group: AlignedGroup) -> Values:
    """What no keyword affects. All the rows of each value have become the same, so C stores one."""
    wider = group._replace(slots=group.slots + 1).blank_state(pipeline.block_frames)
    names = [name for name, x in group.blank_state(pipeline.block_frames).items() if x.shape == wider[name].shape]
    alone = replace(pipeline, groups=[group._replace(slots=1)])
    machine = NumpyMachine(alone.listening, alone.blank_values())
    for _ in range(machine.get(Port.SILENCE_BLOCKS)[0]):
        machine.run("step")
    return {name: np.broadcast_to(machine.get(name)[-1], machine.get(name).shape) for name in names}


def silent_stages(pipeline: Pipeline, group: AlignedGroup, ops: Ops) -> dict[str, Stage]:
    """`reset`, and then `settle` once for each block of silence.

    `settle` is `step` with the audio and the shared state fixed, so only the keywords' own part is left to run.
    """
    shared, blank, step = _shared_state(pipeline, group), pipeline.blank_state(), pipeline.listening(ops)["step"]
    fixed = shared | {name: x for name, x in pipeline.blank_values().items() if name in (Port.AUDIO, "resampler")}

    def settle(values: Values) -> Values:
        after = step(values | {name: ops.asarray(x) for name, x in fixed.items()})
        return {name: x for name, x in after.items() if name in blank and name not in fixed}

    return {"reset": lambda _: blank | shared, "settle": settle}
