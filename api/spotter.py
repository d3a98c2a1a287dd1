"""The public Spotter: the device's, on a back end chosen by name, within a profile's budget."""

from collections.abc import Iterable
from functools import partial

from earmark.device import spotter
from earmark.device.arguments import checked
from earmark.device.assembly import Keywords, Program, assemble, groups_of
from earmark.device.errors import EarmarkError
from earmark.device.features import SAMPLE_RATE
from earmark.device.files import StrPath
from earmark.device.pipeline import BLOCK_FRAMES, DEFAULT_FALSE_ALARMS_PER_HOUR, SHORT_FRAMES, Pipeline
from earmark.export import backends
from earmark.firmware_profiles.budgets import build_figures, enforce
from earmark.firmware_profiles.profile import Profile
from earmark.sources import Sources, gather


def pipeline_for(sources: Sources, profile: Profile | None, sample_rate: int) -> Pipeline:
    hurries = not (profile or sources.has_histograms)
    block_frames = profile.block_frames if profile else BLOCK_FRAMES if hurries else SHORT_FRAMES
    return Pipeline(groups_of(sources.keywords), sample_rate, block_frames, hurries)


def figures_for(sources: Sources, profile: Profile | None, sample_rate: int) -> dict[str, float]:
    """What is known of the cost before anything runs."""
    if sources.graphs:
        manifest, templates = sources.graphs.manifest, sum(len(keyword.blobs) or 1 for keyword in sources.blobs)
        return build_figures(templates, sources.storage_bytes, manifest["state_bytes"], manifest["delay_s"])
    pipeline = pipeline_for(sources, profile, sample_rate)
    return build_figures(pipeline.slots, sources.storage_bytes, pipeline.state_bytes, pipeline.delay_s)


def backend_for(sources: Sources, profile: Profile | None, backend: str | None) -> str:
    if bundle := sources.graphs:
        if backend not in (None, own := backends.RUNS[bundle.format]):
            raise EarmarkError(f"{bundle.folder}: its graphs run only on {own}; export `tables` for {backend}")
        return backends.choose([own])
    return backends.choose([backend] if backend else profile.build.backends if profile else backends.BACKENDS)


def _program(sources: Sources, profile: Profile | None, backend: str, sample_rate: int) -> Program:
    if not (bundle := sources.graphs):
        pipeline = pipeline_for(sources, profile, sample_rate)
        return assemble(sources.keywords, pipeline, backends.named(backend))
    if sample_rate != (rate := bundle.manifest["sample_rate"]):
        raise EarmarkError(f"{bundle.folder}: its graphs take only {rate} Hz; give that, or export `tables`")
    if not sources.blobs:
        raise EarmarkError(f"{bundle.folder}: holds no keywords; give a blob or a `.kws` file beside it")
    return bundle.program(sources.blobs, partial(backends.running, backend))


class Spotter(spotter.Spotter):
    """Finds keywords in one stream of audio, in fixed memory. docs/python.md describes the arguments."""

    @checked
    def __init__(
        self,
        keywords: Keywords,
        *,
        false_alarms_per_hour: spotter.Rates = DEFAULT_FALSE_ALARMS_PER_HOUR,
        sample_rate: int = SAMPLE_RATE,
        channels: int = 1,
        candidates: bool = False,
        white_list: Iterable[str] | str = (),
        on_response: spotter.ResponseHandler | None = None,
        skip_quiet: bool = True,
        backend: str | None = None,
        profile: Profile | StrPath | None = None,
    ) -> None:
        sources = gather(keywords)
        self.profile = sources.profile(profile)
        if self.profile:
            enforce(self.profile, figures_for(sources, self.profile, sample_rate))
        self.backend = backend_for(sources, self.profile, backend)
        super().__init__(
            _program(sources, self.profile, self.backend, sample_rate),
            false_alarms_per_hour=false_alarms_per_hour,
            channels=channels,
            candidates=candidates,
            white_list=white_list,
            on_response=on_response,
            skip_quiet=skip_quiet,
        )
