"""The commands that find keywords."""

from earmark.parsers.common import (
    BACKEND_HELP,
    CLIPS_HELP,
    DEVICE_HELP,
    NewCommand,
    add_engine_options,
    add_spotter_options,
    positive,
)


def add_commands(command: NewCommand) -> None:
    detect = command("detect", "find keywords in audio files")
    detect.add_argument("audio", nargs="+", metavar="AUDIO", help="files or folders")
    add_spotter_options(detect)
    detect.add_argument("--plot", metavar="F.png", help="draw the spectrogram, response curves, threshold and votes")

    add = command("classify", "say which of several keywords each clip holds, or none").add_argument
    add("clips", nargs="+", metavar="CLIP", help="files or folders, one word a file")
    add("--keyword", action="append", required=True, metavar="F.kws", help="repeat it for each")
    add("--false-alarms-per-hour", type=float, metavar="RATE", help="higher says none less often (default 0.5)")
    add("--backend", metavar="NAME", help=BACKEND_HELP)
    add("--json", action="store_true", help="print one JSON object a line")

    listen = command("listen", "find keywords in the microphone or a pipe")
    add_spotter_options(listen)
    listen.add_argument("--device", metavar="MIC", help=DEVICE_HELP)
    listen.add_argument("--run", metavar="COMMAND", help="a shell command for each detection; see $EARMARK_KEYWORD")
    listen.add_argument("--save-clips", metavar="DIR", help=CLIPS_HELP)
    listen.add_argument("--stdin", action="store_true", help="read a WAV stream, or raw 16-bit little-endian PCM")
    listen.add_argument("--rate", type=positive, metavar="HZ", help="default: 16000, or what the microphone offers")
    listen.add_argument("--channels", type=positive, metavar="N", help="default: 1, or what the microphone offers")

    serve = command("serve", "be a Wyoming wake-word server for Home Assistant")
    serve.add_argument("folder", metavar="DIR", help="a folder of .kws files, which may change while it runs")
    serve.add_argument("--uri", default="tcp://127.0.0.1:10400", help="tcp://0.0.0.0:10400 opens it to the network")
    serve.add_argument("--save-clips", metavar="DIR", help=CLIPS_HELP)
    add_engine_options(serve)

    command("devices", "list the microphones")
