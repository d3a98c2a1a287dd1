import os

# One thread each, or the workers' libraries spin against each other. This must precede NumPy's import.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings

import earmark
from earmark.audio.decoding import decode
from earmark.export.backends.choice import installed
from tests.support import AUDIO, TAKES, pcm

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("quick", derandomize=True, max_examples=15, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def base():
    return earmark.Base.load()


@pytest.fixture(scope="session")
def lantern(base):
    return earmark.enroll("hey lantern", TAKES, base=base)


@pytest.fixture(scope="session")
def garden(base):
    return earmark.enroll("open the garden", AUDIO / "garden", base=base)


@pytest.fixture(scope="session")
def garage(base):
    return earmark.enroll("open the garage", AUDIO / "garage", base=base)


@pytest.fixture(scope="session")
def lantern_file(lantern, tmp_path_factory):
    path = tmp_path_factory.mktemp("keywords") / "lantern.kws"
    lantern.save(path)
    return path


@pytest.fixture(scope="session")
def speech():
    """int16 samples of the lines in audio/speech.json."""
    return pcm(decode(AUDIO / "speech.ogg"))


@pytest.fixture(scope="session")
def takes():
    return [decode(path) for path in sorted(TAKES.iterdir())]


@pytest.fixture(scope="session", params=installed())
def backend(request):
    return request.param
