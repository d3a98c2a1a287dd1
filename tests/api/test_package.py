import ast
import os
import shutil
import subprocess
import sys
import zipfile
from collections import Counter

import pytest

import earmark
from tests.support import ROOT

LAYERS = [
    *("api", "firmware_profiles/footprint", "server", "self_training", "search", "evaluate", "spotting", "export"),
    *("firmware_profiles", "trainer", "audio", "device"),
]
PACKAGES = [layer for layer in LAYERS if "/" not in layer]


def _imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def _python(script, **options):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, **options).stdout


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_run_one_way(layer):
    def layer_of(path):
        return next((one for one in LAYERS if path.startswith(one)), "api")

    files = [path for path in (ROOT / layer).rglob("*.py") if layer_of(path.relative_to(ROOT).as_posix()) == layer]
    own = {name[8:].replace(".", "/") for path in files for name in _imports(path) if name.startswith("earmark")}
    assert own
    assert [name for name in own if LAYERS.index(layer_of(name)) < LAYERS.index(layer)] == []


def test_a_folder_holds_about_a_dozen_files():
    folders = Counter(path.parent for name in PACKAGES for path in (ROOT / name).rglob("[!_]*.py"))
    assert max(folders.values()) <= 13


def test_importing_the_package_loads_nothing():
    assert _python("import sys, earmark; print('numpy' in sys.modules)") == "False\n"
    assert all(callable(getattr(earmark, name)) for name in earmark.__all__)


def test_telemetry_is_off_before_onnxruntime_loads(lantern_file):
    pytest.importorskip("onnxruntime")
    script = f"""
import os, sys, earmark
def report(event, args):
    if event == "import" and args[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(report)
earmark.Spotter({str(lantern_file)!r}, backend="onnxruntime")
"""
    assert _python(script, env=os.environ | {"ORT_DISABLE_TELEMETRY": "0"}) == "1\n"


def test_the_wheel_holds_every_file_under_one_name(tmp_path):
    for name in PACKAGES:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(ROOT / name, tmp_path)
    files = [path.relative_to(tmp_path) for name in PACKAGES for path in (tmp_path / name).rglob("*") if path.is_file()]
    _python("from setuptools.build_meta import build_wheel; build_wheel('dist')", cwd=tmp_path)
    with zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))) as wheel:
        sizes = {item.filename: item.file_size for item in wheel.infolist() if ".dist-info" not in item.filename}
    assert set(sizes) == {f"earmark/{path.as_posix().removeprefix('api/')}" for path in files}
    assert sum(sizes.values()) <= 25_000_000
