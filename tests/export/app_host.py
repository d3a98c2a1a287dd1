"""A host that knows only what docs/exports.md says. It imports no Earmark, and also runs on an app's older Python.

    python app_host.py BUNDLE

checks a `tflite` bundle against its reference vectors in tflite-runtime.
"""

import json
import sys
import wave
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Found(NamedTuple):
    keyword: int
    start: float
    end: float
    score: float
    votes: float


class Host:
    def __init__(self, folder, tflite="ai_edge_litert"):
        self._tflite = tflite
        self.folder, self.manifest = folder, json.loads((folder / "manifest.json").read_text())
        self.graphs, self.values = {name: self._open(name) for name in ("start", "load", "step", "verify")}, {}
        self.run("start")

    def _open(self, name):
        path = str(self.folder / f"{name}.{self.manifest['format']}")
        if path.endswith("onnx"):
            onnxruntime = import_module("onnxruntime")
            # On graphs this small, further threads only spin.
            (options := onnxruntime.SessionOptions()).intra_op_num_threads = 1
            session = onnxruntime.InferenceSession(path, options)
            outputs = [port.name for port in session.get_outputs()]
            return lambda inputs: dict(zip(outputs, session.run(None, inputs), strict=True))
        runner = import_module(f"{self._tflite}.interpreter").Interpreter(path).get_signature_runner()
        return lambda inputs: runner(**inputs)

    def run(self, name):
        outputs = self.graphs[name]({key: self.values[key] for key in self.manifest["graphs"][name]["inputs"]})
        self.values |= {key.removeprefix("next_"): value for key, value in outputs.items()}

    def load(self, blob, slot):
        size = len(self.values["blob"])
        self.values |= {"blob": np.frombuffer(blob[:size].ljust(size, b"\0"), np.uint8), "slot": np.int32([slot])}
        self.run("load")
        return self.values["status"][0]

    def hear(self, samples):
        size, quiet, found = len(self.values["audio"]), self.values["silence_blocks"][0], []
        blocks = np.pad(samples, (quiet * size, quiet * size + -len(samples) % size)).reshape(-1, size)
        for count, block in enumerate(blocks, 1 - quiet):
            self.values["audio"] = block
            self.run("step")
            while self.values["pending"][0] > 0:
                self.run("verify")
                slot, start, end, score, votes = self.values["detection"].tolist()
                now = count * size / self.manifest["sample_rate"]
                found += [Found(int(slot), now - start, now - end, score, votes)] * (slot >= 0)
        return found


def check_reference_vectors(host):
    vectors = json.loads((host.folder / "reference/vectors.json").read_text())
    with wave.open(str(host.folder / vectors["audio"])) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)
    assert host.hear(samples[:200_000]) == []
    assert host.load((host.folder / vectors["blob"]).read_bytes(), 0) == 0
    found, expected = host.hear(samples), vectors["detections"]
    assert len(found) == len(expected) == 3
    for field, kind in (("start", "seconds"), ("end", "seconds"), ("score", "score")):
        ours, theirs = [getattr(one, field) for one in found], [one[field] for one in expected]
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=vectors["tolerance"][kind])


if __name__ == "__main__":
    check_reference_vectors(Host(Path(sys.argv[1]), "tflite_runtime"))
    print("tflite-runtime gives the reference vectors")
