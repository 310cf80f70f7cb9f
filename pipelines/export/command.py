"""python -m pipelines.export"""

import argparse
from collections.abc import Sequence

from schemas.errors import command_errors


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m pipelines.export",
        description="Write a folder of face images for each example, a list of the examples, and a table "
        "of each frame's landmarks and pose with OpenFace's column names. No source is decoded.",
        allow_abbrev=False,
    )
    parser.add_argument("data", metavar="URL", help="the data set")
    parser.add_argument("--output", required=True, metavar="DIR", help="a new or empty folder")
    arguments = parser.parse_args(argv)
    with command_errors():
        from pipelines.export.folders import export_dataset

        print(f"Wrote {export_dataset(arguments.data, arguments.output):,} faces to {arguments.output}")
