"""Train and score a model: python -m training.run."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import fields

from schemas.errors import InputError, command_errors
from training.config.machine import CHOICES, Machine
from training.config.targets import COLUMN_KINDS
from training.options import add_plugin_option, add_recipe_options, load_plugins, read_overrides


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m training.run",
        description="Train a model on a data set, and score it under the data set's protocol. "
        "The same command resumes a run that was stopped. For several GPUs, start it with torchrun.",
        allow_abbrev=False,
    )
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "--model",
        metavar="NAME",
        help="by default, the one that we recommend for the data set's profile. Others: clip_transformer, "
        "clip_lstm, clip_attention, msn, msfsn, acnn_bilstm, classroom_attention, "
        "interaction_{fcn,cnn,lstm,bayes,knn,tree}, or a timm backbone such as resnet18",
    )
    what.add_argument("--checkpoint", metavar="URL", help="train nothing, and score this model on --data")
    parser.add_argument(
        "--data", required=True, metavar="URL", help="a data set; for the interaction models, also a table"
    )
    parser.add_argument("--output", required=True, metavar="URL", help="the folder for weights and results")
    parser.add_argument(
        "--target",
        action="extend",
        nargs="+",
        default=[],
        metavar="COLUMN",
        help="learn these columns of your table in place of its label: numbers, yes or no, or vote counts",
    )
    parser.add_argument("--target-kind", choices=COLUMN_KINDS, help="by default, the columns' values decide")
    add_plugin_option(parser)
    add_recipe_options(parser)

    protocol = parser.add_argument_group("protocol")
    protocol.add_argument(
        "--fold", type=int, metavar="N", help="only this fold, from 0; jobs may share --output"
    )
    protocol.add_argument(
        "--final", action="store_true", help="train one model on all the data, with no score"
    )
    protocol.add_argument(
        "--test-data", metavar="URL", help="test on this data set, with classes matched by name"
    )
    protocol.add_argument(
        "--as-published", action="store_true", help="keep the training copies of test examples, as papers do"
    )

    machine, default = parser.add_argument_group("machine"), Machine()
    for name, choices in CHOICES.items():
        machine.add_argument(f"--{name}", choices=choices, default=getattr(default, name))
    machine.add_argument("--workers", type=int, metavar="N", help="loader processes a rank")
    machine.add_argument("--cache", metavar="DIR", help="keep remote shards here between runs")
    for name, metavar, purpose in (
        ("cache_gb", "GB", "room for copies of remote shards"),
        ("memory_gb", "GB", "decoded data up to this size stays on the device"),
        ("checkpoint_seconds", "S", "the time between checkpoints"),
    ):
        option, value = f"--{name.replace('_', '-')}", getattr(default, name)
        machine.add_argument(
            option, type=float, default=value, metavar=metavar, help=f"{purpose} (default {value:g})"
        )
    machine.add_argument("--quiet", action="store_true", help="print only the result")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    options = make_parser().parse_args(argv)
    with command_errors():
        overrides = read_overrides(options)
        machine = Machine(**{item.name: getattr(options, item.name) for item in fields(Machine)})
        trains = overrides or options.recipe or options.final or options.test_data or options.fold is not None
        if options.checkpoint and (trains or options.target or options.target_kind):
            raise InputError(
                "--checkpoint trains nothing. Leave out the recipe, --target, --fold, --final and "
                "--test-data."
            )

        from schemas import storage
        from training.evaluation.experiment import evaluate, train

        load_plugins(options)
        shared = {"as_published": options.as_published, "machine": machine}
        results = (
            evaluate(options.checkpoint, options.data, options.output, **shared)
            if options.checkpoint
            else train(
                options.model,
                options.data,
                options.output,
                recipe=options.recipe,
                overrides=overrides,
                target=options.target,
                target_kind=options.target_kind,
                fold=options.fold,
                final=options.final,
                test_data=options.test_data,
                **shared,
            )
        )
        if os.environ.get("RANK", "0") == "0":
            output = storage.absolute(options.output)
            print(
                f"{results}\nResults: {output}/report.html" if results else f"The final model: {output}/final"
            )


if __name__ == "__main__":
    from training.engine.allocator import keep_freed_memory

    keep_freed_memory()
    main()
