"""`earmark export`."""

from argparse import ArgumentParser, Namespace

from earmark.cli.options import BASE_HELP, PROFILE_HELP, positive
from earmark.device.errors import EarmarkError
from earmark.device.formats.bundle import ENROLL, FORMATS
from earmark.export.exporting import export_bundle


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("keywords", nargs="*", metavar="F.kws", help="keywords to ship; an app can also load them at run time")
    add("--profile", metavar="NAME", help=f"{PROFILE_HELP}; only --format c can do without")
    add("--format", required=True, choices=FORMATS)
    add("--output", required=True, metavar="DIR")
    add("--sample-rate", type=int, default=16000, choices=[16000, 44100, 48000], help="default 16000")
    add("--max-keywords", type=positive, metavar="N", help="slots, one a template (default: the profile's capacity)")
    add("--base", metavar="BASE", help=BASE_HELP)
    either = parser.add_mutually_exclusive_group().add_argument
    either("--no-enroll", dest="with_enrolment", action="store_const", const=False, help="leave out enroll.onnx")
    either("--with-enrolment", action="store_const", const=True, help="add enrolment to --format c")
    add("--members", type=int, default=7, choices=[1, 3, 5, 7], help="a smaller bag than 7, recalibrated")
    add("--int8", action="store_true", help="in onnx or tflite, run the encoder's products on integers, as c does")


def run(args: Namespace) -> int:
    if args.with_enrolment and args.format not in ("onnx", "c"):
        raise EarmarkError(f"a {args.format} bundle cannot enrol; choose --format onnx or c")
    names = ("profile", "format", "sample_rate", "max_keywords", "base", "with_enrolment", "members", "int8")
    exported = export_bundle(args.keywords, args.output, **{name: getattr(args, name) for name in names})
    manifest = exported.bundle.manifest
    block_ms = 1000 * manifest["block_samples"] // manifest["sample_rate"]
    used = sum(keyword["templates"] for keyword in manifest["keywords"])
    storage_kb, state_kb = manifest["storage_bytes"] / 1e3, manifest["state_bytes"] / 1e3
    print(f"{manifest['sample_rate']} Hz in blocks of {block_ms} ms; {used} of {manifest['slots']} slots in use.")
    print(f"With every slot full: storage {storage_kb:,.0f} KB, state {state_kb:,.0f} KB.")
    if enrolment := manifest["files"].get(ENROLL):
        print(f"Enrolment: {enrolment['bytes'] / 1e6:.1f} MB more.")
    if exported.enrolment_memory_bytes:
        print(f"Enrolment needs {exported.enrolment_memory_bytes / 1e6:.1f} MB of memory while it runs.")
    for name, before, after in exported.bag_costs:
        print(
            f'With a bag of {manifest["members"]}, catching nine in ten noisy copies of "{name}" costs '
            f"{after:.2g} false alarms an hour; with the whole bag, {before:.2g}."
        )
    if exported.checked:
        print(f"Wrote {args.output}. On the reference speech it gave the same {exported.checked} candidates as Python.")
    else:
        print(f"Wrote {args.output}. It was not run against Python, as this machine has no C compiler.")
    return 0
