"""Reads damaged files in a process with little memory, and prints what became of each: `python -m tests.damage DIR`."""

import json
import logging
import operator
import re
import resource
import signal
import sys
import zlib
from pathlib import Path

import numpy as np

import earmark
from earmark.audio.decoding import decode
from earmark.device.formats.container import flattened

MEMORY_BYTES, CPU_SECONDS_EACH = 1500 << 20, 10
COUNTS = {".kws": 400, ".base": 200}
AUDIO_COUNT = 50
ENCODER_DELAY = 1105
"""An MP3 file that has lost its first frame no longer says to drop these samples."""
ODD_VALUES = [b"0", b"-1", b"7", b"1e99", b"99999999999", b"NaN", b"null", b'"x"', b"[]", b"0.5"]


def damaged(random, data, has_checksum):
    """Also whether its checksum was made right again."""
    at = int(random.random() ** 4 * len(data))
    kind, size = random.integers(6 if has_checksum else 5), int(random.choice([1, 4, 512, 4096]))
    if kind < 5:
        head, tail, flipped = data[:at], data[at + size :], bytes([data[at] ^ 1 << random.integers(8)])
        return [
            head,
            head + flipped + data[at + 1 :],
            head + bytes(size) + tail,
            head + random.bytes(size) + tail,
            head + tail,
        ][kind], False
    length = int.from_bytes(data[12:16], "little")
    header = data[16 : 16 + length]
    numbers = list(re.finditer(rb"(?<=[ \[])[\d.]+(?=[,\]}])", header))
    number = numbers[int(random.random() ** 2 * len(numbers))]
    header = header[: number.start()] + ODD_VALUES[random.integers(len(ODD_VALUES))] + header[number.end() :]
    body = data[:12] + len(header).to_bytes(4, "little") + header + data[16 + length : -4]
    return body + zlib.crc32(body).to_bytes(4, "little"), True


def content(path):
    if path.suffix == ".kws":
        keyword = earmark.Keyword.load(path)
        earmark.Spotter(keyword, backend="numpy").process(np.ones(2000, np.int16))
        return keyword.model.id, [array.tobytes() for array in flattened(keyword.tables()).values()]
    if path.suffix == ".base":
        base = earmark.Base.load(path)
        return base.model.id, [table.values.tobytes() for table in (base.bank, base.calibration, base.noise)]
    samples = decode(path)
    assert np.isfinite(samples).all()
    return samples


class Warnings(logging.Handler):
    count = 0

    def emit(self, record):
        self.count += 1


def is_as_written(path, found, whole):
    """A mended file says something else, so it must be read as what it says, with its tables as they were."""
    again = path.with_stem("again")
    (earmark.Keyword if path.suffix == ".kws" else earmark.Base).load(path).save(again)
    headers = (data[16 : 16 + int.from_bytes(data[12:16], "little")] for data in map(Path.read_bytes, (path, again)))
    return found[1] == whole[1] and operator.eq(*map(json.loads, headers))


def is_heard_alike(found, whole):
    """Few codecs have checksums, so damage may spoil the sound where it lies. The rest must stay as it was."""
    size = min(len(found), len(whole)) // 1600 * 1600 - 1600
    if size <= 0 or abs(len(found) - len(whole)) > 0.3 * 16000:
        return False
    levels = [samples[:size].reshape(-1, 1600).std(1) for samples in (whole, found, found[ENCODER_DELAY:])]
    return max(np.mean(np.abs(ours - levels[0]) < 0.15 * levels[0].max()) for ours in levels[1:]) > 0.7


def is_a_shorter_stream(path, found, whole):
    """These formats are made to be joined part-way and left early, so either end of one is a sound file itself."""
    if path.suffix not in (".mp3", ".ogg") or len(found) >= len(whole):
        return False
    return len(found) < 4000 or any(is_heard_alike(found, part) for part in (whole[: len(found)], whole[-len(found) :]))


def outcome(path, whole, mended, warnings):
    before = warnings.count
    try:
        found = content(path)
        if path.suffix in COUNTS:
            return "read" if (is_as_written(path, found, whole) if mended else found == whole) else "misread"
        if warnings.count > before:
            return "named"
        return "read" if is_heard_alike(found, whole) or is_a_shorter_stream(path, found, whole) else "misread"
    except earmark.EarmarkError as error:
        return "refused" if str(error).startswith(str(path)) and "\n" not in str(error) else f"unclear: {error}"
    except Exception as error:
        return f"crashed: {error!r}"


def main(folder):
    logging.getLogger("earmark").addHandler(warnings := Warnings())
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    random = np.random.default_rng(0)
    for source in sorted(folder.iterdir()):
        data, whole, path = source.read_bytes(), content(source), source.with_stem("damaged")
        for _ in range(COUNTS.get(source.suffix, AUDIO_COUNT)):
            changed, mended = damaged(random, data, source.suffix in COUNTS)
            path.write_bytes(changed)
            where = [
                next((at for at, (a, b) in enumerate(zip(data, changed, strict=False)) if a != b), None),
                len(changed) - len(data),
            ]
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_EACH)
            print(json.dumps([source.suffix, outcome(path, whole, mended, warnings), where]), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
