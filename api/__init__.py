"""Earmark: say a word five times, and spot it in a live stream. Each name is loaded when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from earmark.device.errors import EarmarkError as EarmarkError
    from earmark.device.formats.keyword import Keyword as Keyword
    from earmark.device.formats.keyword import Room as Room
    from earmark.device.formats.keyword import Take as Take
    from earmark.device.host.channels import only_channel as only_channel
    from earmark.device.host.microphone import microphones as microphones
    from earmark.device.host.stream import Detection as Detection
    from earmark.evaluate.evaluating import evaluate_keywords as evaluate_keywords
    from earmark.evaluate.fusion import fuse as fuse
    from earmark.export.exporting import export_bundle as export_bundle
    from earmark.export.exporting import from_blobs as from_blobs
    from earmark.export.exporting import to_blobs as to_blobs
    from earmark.firmware_profiles.footprint.profiling import measure_footprint as measure_footprint
    from earmark.firmware_profiles.profile import Profile as Profile
    from earmark.search.hits import Hit as Hit
    from earmark.search.index.indexing import build_index as build_index
    from earmark.search.searching import search_audio as search_audio
    from earmark.self_training.improve import improve as improve
    from earmark.server.serving import serve as serve
    from earmark.spotting.classifying import Choice as Choice
    from earmark.spotting.classifying import classify as classify
    from earmark.spotting.listening import detect as detect
    from earmark.spotting.listening import listen as listen
    from earmark.spotting.spotter import Spotter as Spotter
    from earmark.trainer.aligned.confusion import confusions as confusions
    from earmark.trainer.base.base_file import Base as Base
    from earmark.trainer.base.training import refit_base as refit_base
    from earmark.trainer.base.training import train_base as train_base
    from earmark.trainer.enrol.enrolment import enroll as enroll
    from earmark.trainer.enrol.enrolment import enroll_set as enroll_set
    from earmark.trainer.enrol.room_fit import calibrate as calibrate
    from earmark.trainer.histogram.base import HistogramBase as HistogramBase
    from earmark.trainer.histogram.base_training import train_histogram_base as train_histogram_base

__version__ = "0.5.0"

_HOMES = {
    "Base": "trainer.base.base_file",
    "Choice": "spotting.classifying",
    "Detection": "device.host.stream",
    "EarmarkError": "device.errors",
    "HistogramBase": "trainer.histogram.base",
    "Hit": "search.hits",
    "Keyword": "device.formats.keyword",
    "Profile": "firmware_profiles.profile",
    "Room": "device.formats.keyword",
    "Spotter": "spotting.spotter",
    "Take": "device.formats.keyword",
    "build_index": "search.index.indexing",
    "calibrate": "trainer.enrol.room_fit",
    "classify": "spotting.classifying",
    "confusions": "trainer.aligned.confusion",
    "detect": "spotting.listening",
    "enroll": "trainer.enrol.enrolment",
    "enroll_set": "trainer.enrol.enrolment",
    "evaluate_keywords": "evaluate.evaluating",
    "export_bundle": "export.exporting",
    "from_blobs": "export.exporting",
    "fuse": "evaluate.fusion",
    "improve": "self_training.improve",
    "listen": "spotting.listening",
    "measure_footprint": "firmware_profiles.footprint.profiling",
    "microphones": "device.host.microphone",
    "only_channel": "device.host.channels",
    "refit_base": "trainer.base.training",
    "search_audio": "search.searching",
    "serve": "server.serving",
    "to_blobs": "export.exporting",
    "train_base": "trainer.base.training",
    "train_histogram_base": "trainer.histogram.base_training",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'earmark' has no attribute {name!r}")
        return getattr(import_module(f"earmark.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_HOMES]
