"""The whole path on synthetic videos: python -m training.demo."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

from schemas.errors import InputError, command_errors

_NOTICE = (
    "The demo's data is synthetic: two public-domain portraits, warped into subjects and expressions.\n"
    "Its score shows that the path works, and says nothing about real faces.\n"
)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m training.demo", description=__doc__, allow_abbrev=False)
    parser.add_argument("--output", type=Path, default="demo", help="a local folder (default: %(default)s)")
    parser.add_argument("--subjects", type=int, default=20, help="how many to make (default: %(default)s)")
    arguments = parser.parse_args(argv)
    if not 2 <= arguments.subjects <= 1000:
        parser.error("--subjects must be from 2 to 1000.")
    with command_errors():
        _claim(arguments.output)
        print(_NOTICE, flush=True)
        _run(arguments.output, arguments.subjects)


def _claim(folder: Path) -> None:
    notice = folder / "SYNTHETIC.txt"
    if not notice.exists() and any(folder.glob("*")):
        raise InputError(f"{folder} holds files that the demo didn't write. Give another --output.")
    folder.mkdir(parents=True, exist_ok=True)
    notice.write_text(_NOTICE)


def _run(folder: Path, subjects: int) -> None:
    from pipelines import run as build
    from pipelines import synthetic
    from pipelines.report import command as report
    from training import run as train

    print(f"1. Making labelled videos of {subjects} subjects in {folder / 'videos'}", flush=True)
    table = synthetic.write_videos(folder / "videos", subjects)
    data, page, run = folder / "data", folder / "report.html", folder / "run"
    steps = [
        ("pipelines.run", build.main, ["--source", table, "--output", data]),
        ("pipelines.report", report.main, [data, "--output", page]),
        (
            "training.run",
            train.main,
            ["--data", data, "--output", run],
        ),
    ]
    for number, (module, command, options) in enumerate(steps, 2):
        words = [str(option) for option in options]
        print(f"\n{number}. python -m {module} {shlex.join(words)}", flush=True)
        command(words)
    print(
        f"\nThose are held-out subjects of synthetic data. Chance is {1 / len(synthetic.CLASSES):.0%}.\n"
        f"  The faces:   {page}\n"
        f"  The results: {run / 'report.html'}, with results.json and predictions.csv beside it"
    )


if __name__ == "__main__":
    main()
