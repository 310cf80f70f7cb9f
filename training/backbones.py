"""Download the default recipes' pretrained weights, for use offline: python -m training.backbones."""

import argparse
from collections.abc import Sequence

from schemas.errors import command_errors


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m training.backbones", description=__doc__, allow_abbrev=False
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="timm names, in place of the recipes' own")
    names = parser.parse_args(argv).names

    from training.methods.backbone import download_backbone, require_backbone
    from training.methods.registry import methods

    used = {recipe.backbone for method in methods().values() for recipe in method.recipes.values()}
    with command_errors():
        for name in names or sorted(used - {""}):
            require_backbone(name)
            print(download_backbone(name))


if __name__ == "__main__":
    main()
