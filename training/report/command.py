"""python -m training.report"""

import argparse
from collections.abc import Sequence

from schemas.errors import command_errors


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m training.report",
        description="Write the self-contained HTML page of one run, or a page that compares several.",
        allow_abbrev=False,
    )
    parser.add_argument("runs", nargs="+", metavar="RUN", help="the --output of a training run")
    parser.add_argument(
        "--output", help="the page (default: report.html in the run's folder, or comparison.html for several)"
    )
    arguments = parser.parse_args(argv)
    with command_errors():
        if len(arguments.runs) == 1:
            from training.report.page import write_report

            url = write_report(arguments.runs[0], arguments.output)
        else:
            from training.report.comparison import write_comparison

            url = write_comparison(arguments.runs, arguments.output or "comparison.html")
        print(f"Wrote {url}")
