"""The commands that put keywords on a device."""

from earmark.parsers.common import BACKEND_HELP, BASE_HELP, PROFILE_HELP, NewCommand, positive


def add_commands(command: NewCommand) -> None:
    add = command("export", "write graphs or tables for an app or a device").add_argument
    add("keywords", nargs="*", metavar="F.kws", help="keywords to ship; an app can also load them at run time")
    add("--profile", required=True, metavar="NAME", help=PROFILE_HELP)
    add("--format", required=True, choices=["onnx", "tflite", "tables"])
    add("--output", required=True, metavar="DIR")
    add("--sample-rate", type=int, default=16000, choices=[16000, 44100, 48000], help="default 16000")
    add("--max-keywords", type=positive, metavar="N", help="slots, one a template (default: the profile's capacity)")
    add("--base", metavar="BASE", help=BASE_HELP)
    add("--no-enroll", action="store_true", help="leave out enroll.onnx")
    add("--members", type=int, default=7, choices=[1, 3, 5, 7], help="a smaller bag than 7, recalibrated")

    add = command("convert", "turn a .kws file into blobs, or blobs into a .kws file").add_argument
    add("inputs", nargs="+", metavar="FILE", help="one .kws file, or one to four blobs")
    add("--output", required=True, metavar="FILE", help="a name that ends in .blob or .kws")
    add("--name", help="the keyword's name, which a blob lacks (default: the output's)")
    add("--base", metavar="BASE", help="the base that the blobs were enrolled on (default: the bundled one)")

    add = command("profile", "measure memory, CPU and size against a device's budgets").add_argument
    add("keywords", nargs="*", metavar="F.kws|BUNDLE", help="default: the demo's keyword")
    add("--profile", required=True, metavar="NAME", help=PROFILE_HELP)
    add("--mode", default="stdin", choices=["stdin", "mic", "enroll", "serve"], help="none needs a sound card")
    add("--clients", type=positive, metavar="N", help="how many stream at once in --mode serve (default 1)")
    add("--backend", metavar="NAME", help=BACKEND_HELP)
    add("--json", action="store_true", help="print the figures as one JSON object")
    add("--check", metavar="BUDGETS", help="those that must pass, as in memory,storage; unverified then fails")
