import os

# One thread each, or the workers' libraries spin against each other. This must precede NumPy's import.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings

import earmark
from earmark.audio.decoding import decode
from earmark.export.backends.choice import installed
from tests.remembering import FOLDER_VARIABLE, remember_learning
from tests.support import AUDIO, ROOT, TAKES, pcm

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("quick", derandomize=True, max_examples=15, deadline=None, database=None)
settings.load_profile("quick")

LONGEST_FILES = (
    *("test_browser.py", "test_base_training.py", "test_enrolment.py", "test_bundles.py", "test_enrolment_graph.py"),
    *("test_improve.py", "test_households.py", "test_serve.py", "test_profiles.py", "test_spotting.py"),
    *("test_cli.py", "test_spotter.py", "test_damage.py", "test_real_speech.py", "test_in_the_field.py"),
)
LEARNS_TWICE = "test_files_and_arrays_give_the_same_keyword"


def pytest_xdist_auto_num_workers():
    """One more than the cores, as the tests of the browser and the server mostly wait for audio in real time."""
    return os.process_cpu_count() + 1


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The longest files go first, so that no core is idle at the end."""
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)


@pytest.fixture(scope="session", autouse=True)
def _learning_once(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    (folder := (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "learnt").mkdir(exist_ok=True)
    os.environ[FOLDER_VARIABLE] = str(folder)
    remember_learning()


@pytest.fixture(autouse=True)
def _learning_afresh(request):
    """Where a test of the trainer may change how it learns, or shows that learning twice gives the same."""
    needs_it = "monkeypatch" in request.fixturenames or request.node.name == LEARNS_TWICE
    with pytest.MonkeyPatch.context() as patch:
        if needs_it and request.path.is_relative_to(ROOT / "tests/trainer"):
            patch.delenv(FOLDER_VARIABLE)
        yield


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
