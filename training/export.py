"""python -m training.export: a trained still or clip network as one ONNX file."""

import argparse
from collections.abc import Sequence

from schemas import storage
from schemas.errors import command_errors
from training.config.machine import Machine
from training.methods.included import INCLUDED, find_checkpoint, say_which_fold
from training.options import add_plugin_option, load_plugins
from training.predict.destinations import Destination, check_destinations


def export_onnx(checkpoint: storage.Location, output: storage.Location) -> None:
    """Write the graph that `predict` runs, with its classes and preprocessing in the metadata."""
    from training.engine.trained import load_model
    from training.predict.export import export_model, is_export

    weights, url = find_checkpoint(checkpoint), storage.absolute(output)
    check_destinations([Destination("--output", url, ".onnx", is_export, marked_at_end=True)], [weights])
    say_which_fold(checkpoint, weights)
    storage.write(url, export_model(load_model(weights, Machine(device="cpu", precision="fp32"))))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m training.export",
        description="Write a still or clip network as ONNX, with its normalisation and test views inside.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "checkpoint",
        metavar="RUN",
        help=f"a run's folder, its weights, or an included model: {', '.join(INCLUDED)}",
    )
    parser.add_argument("--output", required=True, metavar="FILE.onnx")
    add_plugin_option(parser)
    options = parser.parse_args(argv)
    with command_errors():
        load_plugins(options)
        export_onnx(options.checkpoint, options.output)
        print(f"Wrote {options.output}.")


if __name__ == "__main__":
    main()
