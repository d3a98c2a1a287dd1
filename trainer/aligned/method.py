"""The default method's `Training`."""

import os
from collections.abc import Sequence
from typing import Any

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import Paths
from earmark.device.formats.keyword import Keyword
from earmark.trainer.aligned.enroller import AlignedEnroller
from earmark.trainer.base.base_file import BUNDLED as BUNDLED
from earmark.trainer.base.base_file import Base
from earmark.trainer.enrol.material import Settings
from earmark.trainer.progress import Progress

OPTIONS = ("in_sentences",)


def enroller(settings: Settings, sample_rate: int) -> AlignedEnroller:
    return AlignedEnroller(Base.given(settings.base), sample_rate, bool(settings.in_sentences))


def settings_of(keyword: Keyword) -> Settings:
    return Settings(in_sentences=keyword.in_sentences or None)


def new_base(audio: Paths, noise: Paths, progress: Progress, output: str, **options: Any) -> Base:
    from earmark.trainer.base.training import refit_base, train_base

    if encoder := options.pop("encoder", None):
        if options:
            raise EarmarkError(f"--encoder trains no encoder; leave out --{next(iter(options)).replace('_', '-')}")
        return refit_base(audio, Base.given(encoder), noise=noise, progress=progress)
    if (teacher := options.get("teacher", "")) == "bundled" or os.path.isfile(teacher):
        options["teacher"] = Base.given(teacher)
    checkpoint, start = options.pop("checkpoint", f"{output}.checkpoint"), options.pop("start_from", None)
    return train_base(
        audio, checkpoint, noise=noise, start_from=start and Base.given(start), progress=progress, **options
    )


def word_judge(keywords: Sequence[Keyword]) -> None:
    return None
