"""The interaction paper's tables: python -m training.sweep."""

import argparse
import itertools
from collections.abc import Mapping, Sequence

from schemas.errors import InputError, command_errors
from training.config.machine import Machine
from training.config.recipe import Option
from training.options import add_recipe_options, read_overrides

MODELS = tuple(f"interaction_{kind}" for kind in ("fcn", "cnn", "lstm", "bayes", "knn", "tree"))
WINDOWS = (15, 18, 21, 24, 27, 30)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m training.sweep",
        description="Cross-validate the interaction methods on the first seconds of each clip, with and "
        "without the empathy value. The same command resumes a sweep that was stopped.",
        allow_abbrev=False,
    )
    parser.add_argument("--data", required=True, metavar="URL", help="typed sequences, or a pair data set")
    parser.add_argument("--output", required=True, metavar="URL", help="the folder for the runs and tables")
    parser.add_argument(
        "--models", nargs="+", choices=MODELS, default=MODELS, metavar="NAME", help=", ".join(MODELS)
    )
    parser.add_argument(
        "--windows", nargs="+", type=int, default=WINDOWS, metavar="SECONDS", help="15, 18, ... 30 by default"
    )
    add_recipe_options(parser)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    options = make_parser().parse_args(argv)
    with command_errors():
        sweep(
            options.data,
            options.output,
            options.models,
            options.windows,
            options.recipe,
            read_overrides(options),
        )


def sweep(
    data: str,
    output: str,
    models: Sequence[str] = MODELS,
    windows: Sequence[int] = WINDOWS,
    recipe: str | None = None,
    overrides: Mapping[str, Option] | None = None,
) -> None:
    """Writes a run for each model, window and use of empathy, then sweep.csv and empathy.csv."""
    from schemas import storage
    from schemas.tables.spreadsheet import csv_bytes
    from training.evaluation.experiment import train
    from training.interaction.sequences import SLICE_SECONDS
    from training.methods.registry import find_method

    data, output, overrides = storage.absolute(data), storage.absolute(output), dict(overrides or {})
    if any(seconds < 1 or seconds % SLICE_SECONDS for seconds in windows) or "slices" in overrides:
        raise InputError(f"Give the windows by --windows, in multiples of {SLICE_SECONDS} seconds.")
    bases = {model: find_method(model).recipe(recipe or "paper") for model in models}
    asked = bases[models[0]].updated({name: overrides[name] for name in overrides.keys() & {"empathy"}})
    uses = [asked.options["empathy"]] if "empathy" in overrides else [False, True]
    scores, means = [], []
    for seconds, model, empathy in itertools.product(windows, models, uses):
        # A setting that only some of the models have is for those.
        foreign = {name for base in bases.values() for name in base.options} - bases[model].options.keys()
        settings = {name: value for name, value in overrides.items() if name not in foreign}
        settings |= {"slices": seconds // SLICE_SECONDS, "empathy": empathy}
        name = f"{model}-{seconds}s{'-empathy' * empathy}"
        results = train(
            model,
            data,
            storage.join(output, name),
            recipe=recipe,
            overrides=settings,
            machine=Machine(quiet=True),
        )
        assert results is not None
        scores.append(
            (model, seconds, empathy, results.accuracy, results.mean["accuracy"], results.uar, results.uf1)
        )
        print(f"{name:<32}{results.accuracy:7.2%}", flush=True)
        if (model, empathy) == (models[0], uses[0]):
            corpus = find_method(model).inputs.open(data, bases[model].updated(settings), storage.read)
            distances = corpus.items.load(corpus.items.owners)["empathy"].numpy()
            for position, label in enumerate(corpus.classes):
                chosen = distances[corpus.examples.labels == position]
                means.append((seconds, label, len(chosen), round(float(chosen.mean()), 4)))
    header = ("model", "seconds", "empathy", "accuracy", "mean_accuracy", "uar", "uf1")
    storage.write(storage.join(output, "sweep.csv"), csv_bytes(header, scores))
    storage.write(
        storage.join(output, "empathy.csv"), csv_bytes(("seconds", "label", "clips", "mean_empathy"), means)
    )
    print(
        "A row picked for its score is picked on the test folds, which flatters it.\n"
        f"Tables: {output}/sweep.csv and empathy.csv"
    )


if __name__ == "__main__":
    main()
