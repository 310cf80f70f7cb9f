"""The options that several commands share."""

import argparse

from schemas.errors import InputError


def add_recipe_options(parser: argparse.ArgumentParser) -> None:
    recipe = parser.add_argument_group("recipe")
    recipe.add_argument("--recipe", metavar="NAME", help="the paper's by default; debug takes seconds")
    recipe.add_argument("--epochs", type=int, metavar="N")
    recipe.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="such as seed=1 or balance=true",
    )


def read_overrides(options: argparse.Namespace) -> dict[str, str]:
    overrides = {}
    for setting in options.set:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, such as seed=1, not {setting!r}.")
        overrides[name.replace("-", "_")] = value
    return overrides if options.epochs is None else overrides | {"epochs": str(options.epochs)}


def add_plugin_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin", action="append", default=[], help="a .py file or module that registers models"
    )


def load_plugins(options: argparse.Namespace) -> None:
    for plugin in options.plugin:
        from training.methods.registry import load_plugin  # It imports torch.

        load_plugin(plugin)
