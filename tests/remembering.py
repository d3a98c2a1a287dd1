"""Learning a template takes seconds, and many tests learn the same one. A run does that once, for all its processes.

`learn` is a pure function, and is looked up by every byte of its arguments. All that surrounds it runs each time.
"""

import hashlib
import os
import pickle
from pathlib import Path
from types import SimpleNamespace

from earmark.device.formats.files import replacing
from earmark.device.stages.ops import NUMPY
from earmark.self_training import lessons
from earmark.trainer.aligned import enroller
from earmark.trainer.aligned.learning import learn

FOLDER_VARIABLE = "EARMARK_TESTS_LEARNT"
"""It names the folder for what has been learnt. Without it, nothing is remembered."""


def _digest(arguments):
    digest = hashlib.sha256()
    pickler = pickle.Pickler(SimpleNamespace(write=digest.update))
    # By value alone, whichever of them are one object.
    pickler.fast = True
    pickler.persistent_id = lambda value: "numpy" if value is NUMPY else None
    pickler.dump(arguments)
    return digest.hexdigest()


def _learn_once(*args, **kwargs):
    if not (folder := os.environ.get(FOLDER_VARIABLE)):
        return learn(*args, **kwargs)
    if (path := Path(folder, _digest((args, kwargs)))).exists():
        return pickle.loads(path.read_bytes())
    learnt = learn(*args, **kwargs)
    with replacing(path) as file:
        pickle.dump(learnt, file)
    return learnt


def remember_learning():
    enroller.learn = lessons.learn = _learn_once
