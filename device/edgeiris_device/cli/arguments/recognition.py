"""demo, compare, enroll, identify and evaluate."""

from pathlib import Path

from edgeiris.system.console import positive
from edgeiris_device.cli.arguments.shared import Commands, add_command

OVERRIDE_HELP = "add an eye to a known person though none of their enrolled eyes is given; it is recorded"


def add_to(commands: Commands) -> None:
    demo = add_command(commands, "demo", "demo.demo", "run a door on drawn eyes, with no hardware or data")
    demo.add_argument("--serve", action="store_true", help="keep a small site running, with its desk's web page")
    demo.add_argument("--port", type=int, default=8080, help="of that page, on loopback; 0 takes any free one")

    compare = add_command(commands, "compare", "recognition.compare", "score two images")
    compare.add_argument("images", nargs=2, metavar="IMAGE")
    compare.add_argument("--picture", nargs="?", const=Path("comparison.png"), type=Path, help="draw what was compared")

    enroll = add_command(
        commands, "enroll", "recognition.enroll", "add images of one or both eyes to a person", ["enrol"]
    )
    enroll.add_argument("person", metavar="PERSON")
    enroll.add_argument("images", nargs="+", metavar="IMAGE")
    enroll.add_argument(
        "--eye", choices=("left", "right"), help="needless for frames of both eyes, or where the file names say which"
    )
    enroll.add_argument("--override", action="store_true", help=OVERRIDE_HELP)

    identify = add_command(commands, "identify", "recognition.identify", "search the gallery for each image")
    identify.add_argument("images", nargs="+", metavar="IMAGE")
    identify.add_argument("--budget", type=float, help="false accepts per image (default: 1e-5)")

    evaluate = add_command(commands, "evaluate", "evaluate.evaluate", "measure accuracy on labelled images")
    evaluate.add_argument("source", type=Path, metavar="MANIFEST_OR_FOLDER")
    evaluate.add_argument("--out", type=Path, help="folder for the plots and report (default: NAME-evaluation)")
    evaluate.add_argument("--screener", default="bits", help="bits, layer19 or som (default: bits)")

    # Loading CUDA takes longer than a few images do on the CPU.
    for command, backend in ((compare, "cpu"), (enroll, "cpu"), (identify, "cpu"), (evaluate, "auto")):
        command.add_argument("--backend", default=backend, help=f"auto, tensorrt, cpu or classic (default: {backend})")
        command.add_argument("--threads", type=positive)
    for command in (compare, evaluate):
        command.add_argument("--bundle", type=Path, help="a model bundle to try, in place of the one in use")
