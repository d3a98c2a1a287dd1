"""The histogram method's `Training`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from earmark.audio.decoding import Samples
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import Paths
from earmark.device.formats.keyword import Keyword
from earmark.device.methods.histogram.classifier import Classifier
from earmark.device.methods.histogram.model import HistogramModel
from earmark.device.methods.histogram.words import WordStage
from earmark.device.stages.features import FrontEnd
from earmark.device.stages.ops import NUMPY
from earmark.trainer.enrol.material import Settings
from earmark.trainer.histogram.base import BUNDLED as BUNDLED
from earmark.trainer.histogram.base import HistogramBase
from earmark.trainer.histogram.labels import hear
from earmark.trainer.methods import Enroller, Scores
from earmark.trainer.progress import Progress
from earmark.trainer.takes.reading import word_span

OPTIONS = ("parts", "kernel", "positive_sentences")


def enroller(settings: Settings, sample_rate: int) -> Enroller:
    # This needs scikit-learn, and classifying does not.
    from earmark.trainer.histogram.enrolment import HistogramEnroller

    options = Settings(parts=settings.parts, kernel=settings.kernel).given()
    return HistogramEnroller(HistogramBase.given(settings.base), sample_rate, **options)


def settings_of(keyword: Keyword) -> Settings:
    layout = keyword.header()["layout"]
    return Settings(keyword.method, parts=layout["parts"], kernel=layout["kernel"])


def new_base(audio: Paths, noise: Paths, progress: Progress, output: str, **options: Any) -> HistogramBase:
    from earmark.trainer.histogram.base_training import train_histogram_base

    if options:
        raise EarmarkError(f"--method histogram has no encoder; leave out --{next(iter(options)).replace('_', '-')}")
    return train_histogram_base(audio, noise=noise, progress=progress)


def word_judge(keywords: Sequence[Keyword]) -> _ByWordBags:
    return _ByWordBags(keywords)


class _ByWordBags:
    """The published classifier of isolated words: the word SVMs judge the whole word's histogram, by majority."""

    def __init__(self, keywords: Sequence[Keyword]) -> None:
        self._keywords = keywords
        self._stages = [WordStage(NUMPY, one) for k in keywords for one in k.templates if isinstance(one, Classifier)]
        self._models = {one.model for one in keywords if isinstance(one.model, HistogramModel)}

    def __call__(self, samples: Samples) -> Scores:
        if not (span := word_span(FrontEnd(), samples)):
            return {}
        words = {model.id: (hear(model, samples).between(*span), model.components) for model in self._models}
        scores: Scores = {}
        for keyword, stage in zip(self._keywords, self._stages, strict=True):
            median = float(np.median(stage.of_word(*words[keyword.model.id])))
            scores[keyword.name] = max(scores.get(keyword.name, (-math.inf, False)), (median, median > 0))
        return scores
