"""python -m pipelines.report"""

import argparse
from collections.abc import Sequence

from schemas.errors import command_errors


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m pipelines.report",
        description="Write one self-contained HTML page that shows a data set and its doubtful samples.",
        allow_abbrev=False,
    )
    parser.add_argument("data", metavar="URL", help="the data set")
    parser.add_argument("--output", default="report.html", help="the page (default: %(default)s)")
    arguments = parser.parse_args(argv)
    with command_errors():
        from pipelines.report.page import write_report

        print(f"Wrote {write_report(arguments.data, arguments.output)}")
