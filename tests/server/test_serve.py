"""The server, as the `wyoming` package's own client sees it. Everything stays on 127.0.0.1 or a Unix socket."""

import asyncio
import json
import os
import queue
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import wave
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from dataclasses import replace

import numpy as np
import pytest
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.info import Describe, Info
from wyoming.ping import Ping
from wyoming.wake import Detect, Detection

import earmark
from earmark.device.host.clips import ClipFolder
from earmark.server import advertising, serving
from earmark.server import connections as wyoming_server
from earmark.server.framing import MAX_DATA_BYTES, MAX_HEADER_BYTES, MAX_PAYLOAD_BYTES, encoded
from earmark.server.sockets import reaches_network
from tests.support import EARMARK, ROOT, assert_refused, at_rate, heard, run, spoken

LANTERN, GARDEN, GARAGE = "hey lantern", "open the garden", "open the garage"
ANY_PORT, NATIVE = "tcp://127.0.0.1:0", (16000, 2, 1)
PATIENCE_S = 60


@pytest.fixture
def folder(tmp_path, lantern_file):
    (folder := tmp_path / "keywords").mkdir()
    shutil.copy(lantern_file, folder / "lantern.kws")
    return folder


@pytest.fixture(scope="module")
def word(speech):
    """The keyword, with half a second before it and 0.8 s after."""
    start, end = spoken("Hey lantern.")[0]
    return np.pad(speech[round(start * 16000) : round(end * 16000)], (8000, 12800))


@pytest.fixture
def start(monkeypatch):
    """Starts a server on a thread, and gives its URI."""
    monkeypatch.setattr(serving, "RESCAN_S", 0.05)
    monkeypatch.setattr(serving, "TICK_S", 0.02)
    with ExitStack() as stack:

        def start(folder, **options):
            stop, ready = threading.Event(), queue.Queue()
            options = {"uri": ANY_PORT, "backend": "numpy", "on_ready": ready.put, "stop": stop} | options
            (thread := threading.Thread(target=serving.serve, args=[folder], kwargs=options)).start()
            stack.callback(thread.join)
            stack.callback(stop.set)
            return ready.get(timeout=PATIENCE_S)

        yield start


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def finish(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, PATIENCE_S))


def chunks(samples, format=NATIVE, size=2048, first_ms=None):
    pcm, per_ms = bytes(samples.tobytes()), np.prod(format) / 1000
    stamps = {at: None if first_ms is None else first_ms + round(at / per_ms) for at in range(0, len(pcm), size)}
    return [AudioChunk(*format, pcm[at : at + size], stamp) for at, stamp in stamps.items()]


async def exchange(client, *messages):
    """Every reply to these messages: a ping is answered after them."""

    async def send():
        for message in (*messages, Ping()):
            await client.write_event(message.event())

    sending, replies = asyncio.create_task(send()), []
    while (reply := await client.read_event()) and reply.type != "pong":
        replies.append(reply)
    with suppress(OSError):
        await sending
    return replies


async def visit(uri, *messages):
    async with AsyncClient.from_uri(uri) as client:
        return await exchange(client, *messages)


@contextmanager
def connection(uri):
    """Gives a function that sends messages and returns their replies."""
    with asyncio.Runner() as runner:
        runner.run((client := AsyncClient.from_uri(uri)).connect())
        yield lambda *messages: runner.run(asyncio.wait_for(exchange(client, *messages), PATIENCE_S))
        runner.run(client.disconnect())


def gist(replies):
    return [reply.data.get("name") or reply.data.get("code") or reply.type for reply in replies]


def hears(uri, samples, names=None, format=NATIVE, size=2048):
    return gist(finish(visit(uri, Detect(names), AudioStart(*format), *chunks(samples, format, size), AudioStop())))


def offered(uri):
    return [model.name for model in Info.from_event(finish(visit(uri, Describe()))[0]).wake[0].models]


def raw_socket(uri):
    return socket.create_connection(("127.0.0.1", int(uri.rpartition(":")[2])), PATIENCE_S)


def last_words(raw):
    received = b""
    with suppress(ConnectionResetError):
        while more := raw.recv(1 << 16):
            received += more
    return received.decode()


def test_home_assistants_order_of_messages(start, folder, word, lantern, backend):
    uri = start(folder, backend=backend)

    async def describe():
        async with AsyncClient.from_uri(uri) as client:
            await client.write_event(Describe().event())
            return Info.from_event(await client.read_event()).wake[0]

    async def attempt():
        async with AsyncClient.from_uri(uri) as client:
            for message in (Detect([LANTERN]), AudioStart(*NATIVE), *chunks(word, size=320, first_ms=7000)):
                await client.write_event(message.event())
            return Detection.from_event(await client.read_event())

    program = finish(describe())
    assert program.installed
    assert [(model.name, model.phrase, model.installed) for model in program.models] == [(LANTERN, LANTERN, True)]
    spotter = earmark.Spotter(lantern, backend=backend)
    deciding = next(chunk for chunk in chunks(word, size=320, first_ms=7000) if spotter.process(chunk.audio))
    assert [finish(attempt()) for _ in range(2)] == [Detection(LANTERN, deciding.timestamp)] * 2


def test_a_stream_ends_in_a_detection_or_not_detected(start, folder, word):
    with connection(start(folder)) as send:
        stamped = send(AudioStart(*NATIVE), *chunks(word, first_ms=500), AudioStop())
        assert gist(stamped) == [LANTERN]
        assert send(AudioStart(*NATIVE, timestamp=500), *chunks(word), AudioStop()) == stamped
        assert gist(send(AudioStart(*NATIVE), *chunks(word[:8000]), AudioStop())) == ["not-detected"]
        assert gist(send(*chunks(word[:-12000]), AudioStop())) == [LANTERN]
        assert gist(send(AudioStop())) == ["not-detected"]


def test_an_unknown_keyword_is_an_error_with_no_fallback(start, folder, word, lantern):
    with connection(uri := start(folder)) as send:
        (error,) = send(Detect(["ok_nabu"]), AudioStart(*NATIVE), *chunks(word))
        assert error.data == {
            "text": "there is no keyword 'ok_nabu'; choose from 'hey lantern'",
            "code": "unknown-keyword",
        }
        replace(lantern, name="ok_nabu").save(folder / "late.kws")
        until(lambda: "ok_nabu" in offered(uri))
        assert gist(send(*chunks(word))) == ["ok_nabu"]


def test_a_client_hears_only_what_it_names_whatever_the_rivals(start, folder, word, lantern, garden):
    replace(lantern, name="灯/'笼").save(folder / "twin.kws")
    garden.save(folder / "garden.kws")
    uri = start(folder)
    assert len(hears(uri, word)) == 1
    assert [hears(uri, word, [name]) for name in (LANTERN, "灯/'笼", GARDEN)] == [
        [LANTERN],
        ["灯/'笼"],
        ["not-detected"],
    ]


def test_every_usual_format_is_heard_and_loud_stereo_is_not_clipped(start, folder, word, tmp_path):
    uri, loud = start(folder, save_clips=tmp_path / "clips"), word / np.abs(word).max() * 0.9
    formats = [(16000, 2, 2), (8000, 2, 1), (22050, 1, 1), (44100, 3, 2), (48000, 4, 6), (16000, 2, 1)]
    for rate, width, channels in formats:
        wide = np.repeat(at_rate(loud, rate).astype(float) * 2**31, channels).astype("<i4")
        samples = wide.view(np.uint8).reshape(-1, 4)[:, -width:] ^ (0x80 * (width == 1))
        assert hears(uri, samples, format=(rate, width, channels), size=4001) == [LANTERN]
    until(lambda: len(list((tmp_path / "clips").glob("*-hey-lantern.wav"))) == len(formats))
    for path in (tmp_path / "clips").iterdir():
        with wave.open(str(path)) as file:
            clip = np.frombuffer(file.readframes(10**6), "<i2")
        assert np.abs(clip).max() / 32768 == pytest.approx(0.9, abs=0.08)


def test_a_stuck_disk_holds_up_no_detection(start, folder, word, tmp_path, monkeypatch):
    freed = threading.Event()
    monkeypatch.setattr(ClipFolder, "save", lambda *_: freed.wait())
    try:
        assert hears(start(folder, save_clips=tmp_path / "clips"), np.tile(word, 3)) == [LANTERN] * 3
    finally:
        freed.set()


def test_an_open_stream_follows_the_folder(start, tmp_path, word, lantern, garden):
    (tmp_path / "takes").mkdir()
    garden.save(tmp_path / "takes/garden.kws")
    uri = start(tmp_path)
    with connection(uri) as send:
        assert (offered(uri), send(AudioStart(*NATIVE), *chunks(word))) == ([], [])
        for name in (LANTERN, "renamed"):
            replace(lantern, name=name).save(tmp_path / "word.kws")
            until(lambda name=name: offered(uri) == [name])
            assert gist(send(*chunks(word))) == [name]
        assert send(Detect(["renamed"])) == []
        (tmp_path / "word.kws").unlink()
        until(lambda: not offered(uri))
        assert gist(send(*chunks(word))) == ["unknown-keyword"]


@pytest.mark.parametrize("cut", [2000, 14000])
def test_a_keyword_spoken_across_a_reload_is_heard_once(start, folder, word, garden, cut):
    with connection(uri := start(folder)) as send:
        assert send(*chunks(word[:cut])) == []
        garden.save(folder / "garden.kws")
        until(lambda: GARDEN in offered(uri))
        assert gist(send(*chunks(word[cut:]))) == [LANTERN]
        assert gist(send(*chunks(np.tile(word, 4)))) == [LANTERN] * 4


def test_a_bad_file_is_named_once_and_harms_no_other(start, folder, word, garden, garage, caplog, tmp_path):
    (profile := tmp_path / "two.toml").write_text("[build]\ntemplates = 2\n")
    uri, whole = start(folder, profile=profile), (folder / "lantern.kws").read_bytes()

    def mentions(name):
        return sum(message.startswith(str(folder / name)) for message in caplog.messages)

    (folder / "a-copy.kws").write_bytes(whole)
    (folder / "half.kws").write_bytes(whole[:1000])
    until(lambda: mentions("a-copy.kws") and mentions("half.kws"))
    (folder / "half.kws").write_bytes(whole[:2000])
    (folder / "lantern.kws").write_bytes(whole[:2000])
    garden.save(folder / "garden.kws")
    until(lambda: GARDEN in offered(uri))
    garage.save(folder / "garage.kws")
    until(lambda: mentions("garage.kws"))
    assert (offered(uri), hears(uri, word)) == ([LANTERN, GARDEN], [LANTERN])
    (folder / "garden.kws").unlink()
    until(lambda: offered(uri) == [LANTERN, GARAGE])
    assert [mentions(f"{name}.kws") for name in ("a-copy", "half", "lantern", "garage")] == [1] * 4


def test_a_rate_waits_for_its_keyword(start, tmp_path, word, lantern):
    strict = 10 ** -(heard(earmark.Spotter(lantern, backend="numpy"), word)[0].score + 1)
    uri = start(tmp_path, false_alarms_per_hour=strict, rates={"keen": 0.5})
    for name in ("keen", "wary"):
        replace(lantern, name=name).save(tmp_path / f"{name}.kws")
    until(lambda: len(offered(uri)) == 2)
    assert [hears(uri, word, [name]) for name in ("keen", "wary")] == [["keen"], ["not-detected"]]


def test_garbage_ends_only_its_own_connection(start, folder, word, caplog):
    def line(**fields):
        return json.dumps({"type": "audio-chunk"} | fields).encode() + b"\n"

    garbage = [
        *((text, "not a Wyoming") for text in (b"GET / HTTP/1.1\r\n", b"\xff\x00\n", b"[]\n", b"[" * 9000 + b"\n")),
        *((text, "not a Wyoming") for text in (line(type=1), line(payload_length=-1), line(data_length=2) + b"[]")),
        (b"x" * (MAX_HEADER_BYTES + 1), "header is over"),
        (line(data_length=MAX_DATA_BYTES + 1), "data is over"),
        (line(payload_length=MAX_PAYLOAD_BYTES + 1), "payload is over"),
        (line(), "format is incomplete"),
        (line(data={"rate": 191_975, "width": 2, "channels": 1}), "191975 Hz"),
        (line(data={"rate": 16000, "width": 0, "channels": 1}), "0 bytes"),
        (line(type="detect", data={"names": "hey"}), "not a list"),
    ]
    with connection(uri := start(folder)) as send:
        assert send(*chunks(word[:14000])) == []
        for text, complaint in garbage:
            with raw_socket(uri) as raw:
                raw.sendall(text)
                assert complaint in last_words(raw)
        assert gist(send(*chunks(word[14000:]))) == [LANTERN]
    until(lambda: "not a list" in caplog.text)
    assert caplog.text.count("not a Wyoming") == 1


def test_clients_that_stall_flood_or_never_read_harm_no_other(start, folder, word):
    uri, done = start(folder), threading.Event()

    def flood(raw):
        message = encoded(AudioChunk(*NATIVE, bytes(MAX_PAYLOAD_BYTES)).event())
        while not done.is_set():
            raw.sendall(message)

    with raw_socket(uri) as stalled, raw_socket(uri) as deaf, raw_socket(uri) as flooding:
        stalled.sendall(encoded(chunks(word)[0].event())[:-100])
        deaf.settimeout(0.5)
        # The server stops reading from it long before this has all been sent.
        with pytest.raises(TimeoutError):
            for _ in range(5000):
                deaf.sendall(encoded(Ping("x" * 60_000).event()))
        flooder = threading.Thread(target=flood, args=[flooding])
        flooder.start()
        try:
            assert (offered(uri), hears(uri, word)) == ([LANTERN], [LANTERN])
        finally:
            done.set()
            flooder.join()


def test_a_full_server_refuses_unless_a_client_is_idle(start, folder, monkeypatch):
    monkeypatch.setattr(wyoming_server, "MAX_CLIENTS", 2)
    monkeypatch.setattr(wyoming_server, "IDLE_WHEN_FULL_S", 1e6)
    uri = start(folder)
    with raw_socket(uri) as idle, connection(uri) as send:
        assert send() == []
        with raw_socket(uri) as third:
            assert '"busy"' in last_words(third)
        monkeypatch.setattr(wyoming_server, "IDLE_WHEN_FULL_S", 0)
        assert (offered(uri), last_words(idle), gist(send(Describe()))) == ([LANTERN], "", ["info"])


def test_an_idle_client_is_dropped(start, folder, monkeypatch):
    monkeypatch.setattr(wyoming_server, "IDLE_S", 0.1)
    with raw_socket(start(folder)) as idle:
        assert last_words(idle) == ""


def test_fifty_streams_are_kept_apart(start, folder, word):
    uri = start(folder)

    async def crowd():
        async with AsyncExitStack() as stack:
            clients = [await stack.enter_async_context(AsyncClient.from_uri(uri)) for _ in range(50)]
            streams = (chunks(word[:: 1 if number % 2 else -1]) for number in range(50))
            return await asyncio.gather(*(exchange(c, *s, AudioStop()) for c, s in zip(clients, streams, strict=True)))

    assert list(map(gist, finish(crowd()))) == [["not-detected"], [LANTERN]] * 25


def test_only_an_address_on_the_network_is_advertised(start, folder, monkeypatch, tmp_path):
    assert all(map(reaches_network, ["0.0.0.0", "::", "192.0.2.1"]))
    assert not any(map(reaches_network, ["127.0.0.1", "127.0.1.1", "::1", "::ffff:127.0.0.1"]))
    advertised = []
    monkeypatch.setattr(advertising, "advertise", lambda *address: advertised.append(address))
    with socket.socket(socket.AF_UNIX) as left_behind:
        left_behind.bind(str(tmp_path / "s"))
    for uri in (ANY_PORT, "tcp://localhost:0", f"unix://{tmp_path / 's'}"):
        assert offered(start(folder, uri=uri)) == [LANTERN]
    assert advertised == []


def test_the_record_follows_a_late_or_changing_address(monkeypatch):
    addresses, log = [OSError("no network"), "127.0.0.2", "127.0.0.2", "127.0.0.3"], []

    def own_address(_):
        if isinstance(address := addresses.pop(0) if addresses[1:] else addresses[0], OSError):
            raise address
        return address

    class Zeroconf:
        def __init__(self, interfaces): ...

        async def async_register_service(self, record, **_):
            log.append((record.type, *record.parsed_addresses(), record.port))
            return asyncio.sleep(0)

        async def async_close(self):
            log.append("withdrawn")

    async def advertise():
        task = asyncio.create_task(advertising.advertise("0.0.0.0", 10400))
        while len(log) < 3:
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    for name, value in {"own_address": own_address, "AsyncZeroconf": Zeroconf, "CHECK_EVERY_S": 0}.items():
        monkeypatch.setattr(advertising, name, value)
    finish(advertise())
    first, second = (("_wyoming._tcp.local.", f"127.0.0.{last}", 10400) for last in (2, 3))
    assert log == [first, "withdrawn", second, "withdrawn"]


_AS_IF_ON_THE_NETWORK = """
import asyncio, sys
from earmark.cli import main
from earmark.server import advertising
from earmark.server import sockets as listener
class Zeroconf:
    def __init__(self, interfaces): ...
    async def async_register_service(self, record, **_):
        print("registered", flush=True)
        return asyncio.create_task(asyncio.sleep(0))
    async def async_close(self): print("withdrawn")
advertising.AsyncZeroconf, listener.reaches_network = Zeroconf, lambda host: True
sys.exit(main())
"""


@pytest.mark.parametrize(("how", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_a_signal_stops_it_cleanly_and_withdraws_the_record(folder, word, how, status):
    command = [sys.executable, "-c", _AS_IF_ON_THE_NETWORK, "serve", folder, "--uri", ANY_PORT, "--backend", "numpy"]
    # A shell starts background jobs with Ctrl-C ignored.
    options = {"text": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as server:
        try:
            uri = next(line for line in server.stderr if "serving on" in line).split()[3].rstrip(",")
            assert server.stdout.readline() == "registered\n"
            with raw_socket(uri):
                assert hears(uri, word) == [LANTERN]
                server.send_signal(how)
                assert server.wait(PATIENCE_S) == status
            assert server.stdout.read() == "withdrawn\n"
            assert [line for line in server.stderr if "advertised" not in line and "heard 'hey" not in line] == []
        finally:
            server.kill()


def test_a_bad_start_is_one_line(start, folder, tmp_path):
    assert_refused(run("serve", folder, "--uri", busy := start(folder)), busy, "already in use")
    assert_refused(run("serve", folder, "--uri", ANY_PORT, without=["wyoming"]), "`pi` extra")
    faults = [({"uri": uri}, "tcp://HOST:PORT") for uri in ("10400", "tcp://127.0.0.1", "tcp://127.0.0.1:99999")]
    faults += [
        ({"uri": start(folder, uri=f"unix://{tmp_path / 's'}")}, "already in use"),
        ({"uri": f"unix://{folder / 'lantern.kws'}"}, "already in use"),
        ({"folder": tmp_path / "absent"}, "absent: cannot be read as a folder"),
        ({"rates": {"later": 0}}, "not a rate"),
        ({"backend": "gpu"}, "no back end"),
    ]
    for options, phrase in faults:
        with pytest.raises(earmark.EarmarkError, match=phrase):
            serving.serve(**{"folder": folder, "uri": ANY_PORT} | options)
    assert (folder / "lantern.kws").is_file() and (tmp_path / "s").is_socket()


def test_the_profiler_measures_a_real_server(lantern_file):
    done = run("profile", lantern_file, "--profile=pi-4", "--mode=serve", "--clients=3", "--backend=numpy", "--json")
    # How fast this machine is now is no part of the test.
    assert done.returncode == 0 or {"cpu", "delay"} & set(done.stderr.replace(",", " ").split()), done.stderr
    report = json.loads(done.stdout)
    assert (report["clients_complete"], report["detections_each"]) == (3, 3)
    assert report["state_bytes"] == 3 * earmark.Spotter(lantern_file, backend="numpy", profile="pi-4").state_bytes
    assert report["pinned"] == hasattr(os, "sched_setaffinity")
    assert set(report["budgets"]) == {"capacity", "storage", "state", "memory", "cpu", "delay"}
    for options in ({"mode": "serve", "clients": 100}, {"clients": 2}):
        with pytest.raises(earmark.EarmarkError, match="clients"):
            earmark.measure_footprint(profile="pi-4", **options)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_systemd_unit_is_valid(tmp_path):
    unit = (ROOT / "examples/systemd/earmark-serve.service").read_text()
    (path := tmp_path / "earmark-serve.service").write_text(unit.replace("/opt/earmark/bin/earmark", " ".join(EARMARK)))
    done = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    assert done.returncode == 0 and path.name not in done.stderr, done.stderr
