"""`serve`: a Wyoming wake-word server. docs/home-assistant.md describes it."""

import asyncio
import gc
import logging
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from importlib import import_module
from importlib.metadata import version

from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath
from earmark.device.formats.keyword import Keyword
from earmark.device.host.assembly import MAX_KEYWORDS
from earmark.device.host.clips import ClipFolder
from earmark.device.host.stream import check_false_alarms
from earmark.device.stages.scores import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.firmware_profiles.budgets import enforce
from earmark.firmware_profiles.profile import Profile
from earmark.server.client_audio import NATIVE
from earmark.server.connections import Server
from earmark.server.conversation import Conversation
from earmark.server.records import Records
from earmark.server.sockets import Listener, listening
from earmark.server.watched_folder import KeywordFile, WatchedFolder
from earmark.spotting.loadout import Loadout
from earmark.spotting.spotter import Spotter, backend_for, figures_for

DEFAULT_URI = "tcp://127.0.0.1:10400"
RESCAN_S, TICK_S = 1.0, 0.25
_SLOW_IMPORTS = {"onnxruntime": ("earmark.export.backends.onnx_backend", "earmark.export.graphs.onnx_writer")}
_log = logging.getLogger("earmark.serve")


def _check_budget(profile: Profile | None, files: Sequence[KeywordFile]) -> None:
    if len(files) > MAX_KEYWORDS:
        raise EarmarkError(f"over the limit of {MAX_KEYWORDS} keywords; use fewer")
    if profile:
        loadout = Loadout(None, [file.keyword for file in files], [], sum(file.size for file in files))
        enforce(profile, figures_for(loadout, profile, NATIVE.rate))


@contextmanager
def _stopping_on_sigterm(stop: threading.Event) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda *_: stop.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def _watching(keywords: WatchedFolder) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        while not done.wait(RESCAN_S):
            try:
                keywords.refresh()
            except Exception as error:
                _log.error("the changed keywords cannot be used (%r), so the earlier ones stay; undo the change", error)

    (watcher := threading.Thread(target=watch, name="earmark-keywords", daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


async def _run(
    listener: Listener, keywords: WatchedFolder, records: Records, stop: threading.Event, ready: Callable[[], None]
) -> None:
    release = version("earmark")
    server = Server(lambda client: Conversation(client, keywords, records, release), records)
    advertising = None
    if listener.network_address:
        from earmark.server.advertising import advertise

        advertising = asyncio.create_task(advertise(*listener.network_address))
    try:
        async with server.accepting(listener.socket):
            ready()
            while not stop.is_set():
                await asyncio.sleep(TICK_S)
                server.drop_idle()
    finally:
        if advertising:
            advertising.cancel()
            await asyncio.wait([advertising])


@checked
def serve(
    folder: StrPath,
    *,
    uri: str = DEFAULT_URI,
    false_alarms_per_hour: float = DEFAULT_FALSE_ALARMS_PER_HOUR,
    rates: Mapping[str, float] | None = None,
    save_clips: StrPath | None = None,
    backend: str | None = None,
    profile: Profile | StrPath | None = None,
    on_ready: Callable[[str], object] | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Serve the folder's `.kws` files until `stop` is set or, on the main thread, until SIGTERM or Ctrl-C.

    `rates` gives keywords their own false alarms an hour, by name. `on_ready` is given the URI once clients are served.
    """
    own_rates, stop = dict(rates or {}), stop or threading.Event()
    for rate in (false_alarms_per_hour, *own_rates.values()):
        check_false_alarms(rate)
    device = None if profile is None else Profile.load(profile)
    backend = backend_for(Loadout(None, [], [], 0), device, backend)

    def build(chosen: Sequence[Keyword]) -> Spotter:
        spotter = Spotter(chosen, backend=backend, profile=device.unlimited() if device else None)
        spotter.set_rates({name: own_rates.get(name, false_alarms_per_hour) for name in spotter.names})
        # Building leaves megabytes in cycles, and streaming makes too few lasting objects to set off a collection.
        gc.collect()
        return spotter

    keywords = WatchedFolder(folder, partial(_check_budget, device), build)

    def ready() -> None:
        reach = "open to the network, with no password" if listener.network_address else "for this machine only"
        _log.info("serving on %s, %s", listener.uri, reach)
        if on_ready:
            on_ready(listener.uri)

    with _stopping_on_sigterm(stop), listening(uri) as listener:
        clips = None if save_clips is None else ClipFolder(save_clips)
        # Left until the first keyword arrives, they would hold up every client.
        for module in _SLOW_IMPORTS.get(backend, ()):
            import_module(module)
        keywords.refresh()
        if not keywords.spotter:
            _log.warning("%s: holds no usable keyword yet; copy a .kws file into it", folder)
        for name in sorted(own_rates.keys() - set(keywords.spotter.names if keywords.spotter else ())):
            _log.warning("there is no keyword %r yet; its rate is kept for when it arrives", name)
        with closing(Records(clips)) as records, _watching(keywords):
            asyncio.run(_run(listener, keywords, records, stop, ready))
