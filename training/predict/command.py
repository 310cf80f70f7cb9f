"""The command line of python -m training.predict."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence

from schemas.errors import command_errors
from training.config.machine import Machine
from training.methods.included import DEFAULT_MODEL, INCLUDED
from training.options import add_plugin_option, load_plugins

_SHOWN = 12


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m training.predict",
        description="Write a row for each face in each frame, with its box and a probability a class. "
        "An input that can't be read is named and passed over.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="images, videos, folders, tables or ELAN files"
    )
    parser.add_argument("--output", metavar="FILE.csv", help="a row for each face in each frame")
    parser.add_argument("--summary", metavar="FILE.csv", help="a row for each person in each example")
    parser.add_argument("--report", metavar="FILE.html", help="each person's expressions over time")
    parser.add_argument("--video", metavar="FILE.mp4", help="the inputs with the predictions drawn on")
    parser.add_argument(
        "--checkpoint",
        metavar="URL",
        help=f"a run's folder, its weights, or an included model, for research use: {', '.join(INCLUDED)} "
        f"(default: {DEFAULT_MODEL})",
    )
    parser.add_argument("--cropped", action="store_true", help="the inputs are face crops already")
    parser.add_argument(
        "--tier", action="append", metavar="NAME", help="of ELAN files: a tier to take ranges from"
    )
    parser.add_argument(
        "--min-face-size",
        type=float,
        metavar="PIXELS",
        help="a smaller face gets no expression (default: the model's own limit)",
    )
    parser.add_argument(
        "--still", metavar="URL", help="for an interaction model: the still model that reads the two faces"
    )
    parser.add_argument(
        "--baseline",
        action="append",
        default=[],
        metavar="INPUT",
        help="for a calibrated model: unlabelled video of the one person; may repeat",
    )
    parser.add_argument(
        "--predictor", metavar="FILE", help="a dlib 68-point model, in place of the checkpoint's"
    )
    parser.add_argument(
        "--exact", action="store_true", help="run the network in torch, not as its ONNX export"
    )
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    add_plugin_option(parser)
    parser.add_argument("--quiet", action="store_true", help="show no progress")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    options = make_parser().parse_args(argv)
    with command_errors():
        from training.predict.predictor import Predictor

        load_plugins(options)
        predictor = Predictor(
            options.checkpoint,
            cropped=options.cropped,
            min_face_size=options.min_face_size,
            exact=options.exact,
            still=options.still,
            baseline=options.baseline,
            predictor=options.predictor,
            machine=Machine(device=options.device, quiet=options.quiet),
        )
        files = {name: getattr(options, name) for name in ("output", "summary", "report", "video")}
        counts = predictor.write(options.inputs, **files, tier=options.tier)
        print(_outcome(counts, [name for name in files.values() if name]))
        if predictor.failures:
            reasons = Counter(failure.reason for failure in predictor.failures)
            counted = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
            print(f"Passed over {reasons.total()} of the inputs: {counted}.", file=sys.stderr)


def _outcome(counts: Counter[str | None], files: Sequence[str]) -> str:
    total = counts.total()
    shares = [f"{name or 'no expression'} {count / total:.0%}" for name, count in counts.most_common(_SHOWN)]
    said = f": {', '.join(shares)}" if any(counts) else ""
    return f"Wrote {', '.join(files)}, for {total:,} face{'s' * (total != 1)}{said}."
