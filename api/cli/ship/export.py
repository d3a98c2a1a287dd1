"""`earmark export`."""

from argparse import ArgumentParser, Namespace

from earmark.cli.options import BASE_HELP, PROFILE_HELP, positive
from earmark.device.formats.bundle import ENROLL
from earmark.export.exporting import export_bundle


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("keywords", nargs="*", metavar="F.kws", help="keywords to ship; an app can also load them at run time")
    add("--profile", required=True, metavar="NAME", help=PROFILE_HELP)
    add("--format", required=True, choices=["onnx", "tflite", "tables"])
    add("--output", required=True, metavar="DIR")
    add("--sample-rate", type=int, default=16000, choices=[16000, 44100, 48000], help="default 16000")
    add("--max-keywords", type=positive, metavar="N", help="slots, one a template (default: the profile's capacity)")
    add("--base", metavar="BASE", help=BASE_HELP)
    add("--no-enroll", action="store_true", help="leave out enroll.onnx")
    add("--members", type=int, default=7, choices=[1, 3, 5, 7], help="a smaller bag than 7, recalibrated")


def run(args: Namespace) -> int:
    names = ("profile", "format", "sample_rate", "max_keywords", "base", "members")
    options = {name: getattr(args, name) for name in names}
    bundle, checked, bag_costs = export_bundle(args.keywords, args.output, with_enrolment=not args.no_enroll, **options)
    manifest = bundle.manifest
    block_ms = 1000 * manifest["block_samples"] // manifest["sample_rate"]
    used = sum(keyword["templates"] for keyword in manifest["keywords"])
    storage_kb, state_kb = manifest["storage_bytes"] / 1e3, manifest["state_bytes"] / 1e3
    print(f"{manifest['sample_rate']} Hz in blocks of {block_ms} ms; {used} of {manifest['slots']} slots in use.")
    print(f"With every slot full: storage {storage_kb:,.0f} KB, state {state_kb:,.0f} KB.")
    if enrolment := manifest["files"].get(ENROLL):
        print(f"Enrolment: {enrolment['bytes'] / 1e6:.1f} MB more.")
    for name, before, after in bag_costs:
        print(
            f'With a bag of {manifest["members"]}, catching nine in ten noisy copies of "{name}" costs '
            f"{after:.2g} false alarms an hour; with the whole bag, {before:.2g}."
        )
    print(f"Wrote {args.output}. On the reference speech it gave the same {checked} candidates as Python.")
    return 0
