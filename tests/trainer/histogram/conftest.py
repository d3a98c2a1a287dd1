import pytest

import earmark
from tests.support import AUDIO, TAKES


@pytest.fixture(scope="session")
def histogram_base():
    return earmark.HistogramBase.load()


@pytest.fixture(scope="session")
def pair(histogram_base):
    """Two keywords whose classifiers differ in every size."""
    options = {"method": "histogram", "base": histogram_base}
    return [
        earmark.enroll("hey lantern", TAKES, **options),
        earmark.enroll("open the garden", AUDIO / "garden", parts=3, kernel="rbf", **options),
    ]


@pytest.fixture(scope="session")
def pair_files(pair, tmp_path_factory):
    paths = [tmp_path_factory.mktemp("histogram") / f"{number}.kws" for number in range(2)]
    for keyword, path in zip(pair, paths, strict=True):
        keyword.save(path)
    return paths
