"""The public Spotter: the device's, on a back end chosen by name, within a profile's budget."""

from collections.abc import Iterable
from functools import partial

from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath
from earmark.device.host.assembly import Keywords, Program, assemble, groups_of
from earmark.device.host.backend import BACKENDS
from earmark.device.host.stream import Rates, ResponseHandler, StreamHost
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.pipeline import BLOCK_FRAMES, SHORT_FRAMES, Pipeline
from earmark.device.stages.scores import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.export.backends import choice as backends
from earmark.firmware_profiles.budgets import build_figures, enforce
from earmark.firmware_profiles.profile import Profile
from earmark.spotting.loadout import Loadout, loadout_of


def pipeline_for(loadout: Loadout, profile: Profile | None, sample_rate: int) -> Pipeline:
    hurries = not (profile or loadout.waits_for_pause)
    block_frames = profile.block_frames if profile else BLOCK_FRAMES if hurries else SHORT_FRAMES
    return Pipeline(groups_of(loadout.keywords), sample_rate, block_frames, hurries)


def figures_for(loadout: Loadout, profile: Profile | None, sample_rate: int) -> dict[str, float]:
    """What is known of the cost before anything runs."""
    if loadout.graphs:
        manifest, templates = loadout.graphs.manifest, sum(len(keyword.blobs) or 1 for keyword in loadout.blobs)
        return build_figures(templates, loadout.storage_bytes, manifest["state_bytes"], manifest["delay_s"])
    pipeline = pipeline_for(loadout, profile, sample_rate)
    return build_figures(pipeline.slots, loadout.storage_bytes, pipeline.state_bytes, pipeline.delay_s)


def backend_for(loadout: Loadout, profile: Profile | None, backend: str | None) -> str:
    if bundle := loadout.graphs:
        if backend not in (None, own := backends.RUNS[bundle.format]):
            raise EarmarkError(f"{bundle.folder}: its graphs run only on {own}; export `tables` for {backend}")
        return backends.choose([own])
    return backends.choose([backend] if backend else profile.build.backends if profile else BACKENDS)


def _program(loadout: Loadout, profile: Profile | None, backend: str, sample_rate: int) -> Program:
    if not (bundle := loadout.graphs):
        pipeline = pipeline_for(loadout, profile, sample_rate)
        return assemble(loadout.keywords, pipeline, backends.named(backend))
    if sample_rate != (rate := bundle.manifest["sample_rate"]):
        raise EarmarkError(f"{bundle.folder}: its graphs take only {rate} Hz; give that, or export `tables`")
    if not loadout.blobs:
        raise EarmarkError(f"{bundle.folder}: holds no keywords; give a blob or a `.kws` file beside it")
    return bundle.program(loadout.blobs, partial(backends.running, backend))


class Spotter(StreamHost):
    """Finds keywords in one stream of audio, in fixed memory. docs/python.md describes the arguments."""

    @checked
    def __init__(
        self,
        keywords: Keywords,
        *,
        false_alarms_per_hour: Rates = DEFAULT_FALSE_ALARMS_PER_HOUR,
        sample_rate: int = SAMPLE_RATE,
        channels: int = 1,
        candidates: bool = False,
        white_list: Iterable[str] | str = (),
        on_response: ResponseHandler | None = None,
        skip_quiet: bool = True,
        backend: str | None = None,
        profile: Profile | StrPath | None = None,
    ) -> None:
        loadout = loadout_of(keywords)
        self.profile = loadout.profile(profile)
        if self.profile:
            enforce(self.profile, figures_for(loadout, self.profile, sample_rate))
        self.backend = backend_for(loadout, self.profile, backend)
        super().__init__(
            _program(loadout, self.profile, self.backend, sample_rate),
            false_alarms_per_hour=false_alarms_per_hour,
            channels=channels,
            candidates=candidates,
            white_list=white_list,
            on_response=on_response,
            skip_quiet=skip_quiet,
        )
