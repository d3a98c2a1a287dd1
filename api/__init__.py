"""Earmark: say a word five times, and spot it in a live stream. Each name is loaded when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from earmark.classifying import Choice as Choice
    from earmark.classifying import classify as classify
    from earmark.device.channels import only_channel as only_channel
    from earmark.device.errors import EarmarkError as EarmarkError
    from earmark.device.keyword import Keyword as Keyword
    from earmark.device.keyword import Room as Room
    from earmark.device.keyword import Take as Take
    from earmark.device.microphone import microphones as microphones
    from earmark.device.spotter import Detection as Detection
    from earmark.evaluate.fusion import fuse as fuse
    from earmark.evaluating import evaluate_keywords as evaluate_keywords
    from earmark.exporting import export_bundle as export_bundle
    from earmark.exporting import from_blobs as from_blobs
    from earmark.exporting import to_blobs as to_blobs
    from earmark.firmware_profiles.profile import Profile as Profile
    from earmark.listening import detect as detect
    from earmark.listening import listen as listen
    from earmark.profiling import measure_footprint as measure_footprint
    from earmark.search.hits import Hit as Hit
    from earmark.search.improve import improve as improve
    from earmark.search.indexing import build_index as build_index
    from earmark.search.searching import search_audio as search_audio
    from earmark.serving import serve as serve
    from earmark.spotter import Spotter as Spotter
    from earmark.trainer.base import Base as Base
    from earmark.trainer.base_training import refit_base as refit_base
    from earmark.trainer.base_training import train_base as train_base
    from earmark.trainer.confusion import confusions as confusions
    from earmark.trainer.enrolment import enroll as enroll
    from earmark.trainer.enrolment import enroll_set as enroll_set
    from earmark.trainer.histogram.base import HistogramBase as HistogramBase
    from earmark.trainer.histogram.base_training import train_histogram_base as train_histogram_base
    from earmark.trainer.room import calibrate as calibrate

__version__ = "0.4.0"

_HOMES = {
    "Base": "trainer.base",
    "Choice": "classifying",
    "Detection": "device.spotter",
    "EarmarkError": "device.errors",
    "HistogramBase": "trainer.histogram.base",
    "Hit": "search.hits",
    "Keyword": "device.keyword",
    "Profile": "firmware_profiles.profile",
    "Room": "device.keyword",
    "Spotter": "spotter",
    "Take": "device.keyword",
    "build_index": "search.indexing",
    "calibrate": "trainer.room",
    "classify": "classifying",
    "confusions": "trainer.confusion",
    "detect": "listening",
    "enroll": "trainer.enrolment",
    "enroll_set": "trainer.enrolment",
    "evaluate_keywords": "evaluating",
    "export_bundle": "exporting",
    "from_blobs": "exporting",
    "fuse": "evaluate.fusion",
    "improve": "search.improve",
    "listen": "listening",
    "measure_footprint": "profiling",
    "microphones": "device.microphone",
    "only_channel": "device.channels",
    "refit_base": "trainer.base_training",
    "search_audio": "search.searching",
    "serve": "serving",
    "to_blobs": "exporting",
    "train_base": "trainer.base_training",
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
