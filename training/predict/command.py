"""The command line of python -m training.predict."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence

from schemas.errors import command_errors
from training.config.machine import Machine
from training.options import add_plugin_option, load_plugins


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m training.predict",
        description="Write a row for each face in each frame, with its box and a probability a class. "
        "An input that can't be read is named and passed over.",
        allow_abbrev=False,
    )
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="images, videos, folders or tables")
    parser.add_argument("--output", required=True, metavar="FILE.csv")
    parser.add_argument(
        "--checkpoint",
        metavar="URL",
        help="a run's folder, or its weights (default: the included model, for research use)",
    )
    parser.add_argument("--cropped", action="store_true", help="the inputs are face crops already")
    parser.add_argument(
        "--video", metavar="FILE.mp4", help="also write the inputs with the predictions drawn on"
    )
    parser.add_argument(
        "--still", metavar="URL", help="for an interaction model: the still model that reads the two faces"
    )
    parser.add_argument(
        "--exact", action="store_true", help="score a video's frames just as images are, at a higher cost"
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
            exact=options.exact,
            still=options.still,
            machine=Machine(device=options.device, quiet=options.quiet),
        )
        counts = predictor.write(options.inputs, options.output, options.video)
        shares = ", ".join(f"{name} {count / counts.total():.0%}" for name, count in counts.most_common())
        print(f"Wrote {counts.total():,} rows to {options.output}{': ' if shares else '.'}{shares}")
        if predictor.failures:
            reasons = Counter(failure.reason for failure in predictor.failures)
            counted = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
            print(f"Passed over {reasons.total()} of the inputs: {counted}.", file=sys.stderr)
