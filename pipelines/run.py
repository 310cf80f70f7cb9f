"""`python -m pipelines.run`: build a data set, or bring one up to date."""

import argparse
import difflib
from collections.abc import Callable, Sequence

from pipelines.driver.options import CHOICES
from pipelines.sources.registry import layout_names
from schemas.errors import InputError, command_errors
from schemas.garbage import collect_rarely


def main(argv: Sequence[str] | None = None) -> None:
    parser = _parser()
    parsed, beam_options = parser.parse_known_args(argv)
    options = {name: value for name, value in vars(parsed).items() if value is not None}
    with command_errors():
        for flag in beam_options:
            if near := difflib.get_close_matches(
                flag.partition("=")[0], parser._option_string_actions, 1, 0.88
            ):
                raise InputError(f"{flag} is not an option. Did you mean {near[0]}?")
        from pipelines.driver import build

        action = build.dry_run if options.pop("dry_run") else build.build
        action(build.make_options(**options, beam_options=tuple(beam_options)))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m pipelines.run",
        description="Turn face videos and images into WebDataset shards. Run it again to update them.",
        epilog="Any other option goes to Beam, such as --runner DaskRunner with --dask_client_address. "
        "Every path is a local path or an fsspec URL.",
        allow_abbrev=False,
    )
    add = parser.add_argument_group("what to read and write").add_argument
    add(
        "--source",
        required=True,
        action="append",
        metavar="SRC",
        help="a folder, a table or a file; may repeat",
    )
    add("--output", required=True, metavar="URL", help="the data set's folder")
    add(
        "--layout",
        metavar="NAME",
        help=f"{', '.join(layout_names())}, or MODULE:FUNCTION (default: recognised)",
    )
    add("--pattern", help="how paths name their files, such as '{subject}/*/{label}_*.mp4'")
    add("--tier", action="append", metavar="NAME", help="the ELAN tier with the labels; may repeat or hold *")
    add("--folds", type=_number_or("loso"), metavar="K|loso", help="default: the layout's protocol, or 5")
    add("--refold", action="store_true", help="deal the folds afresh, instead of keeping the stored ones")
    add(
        "--allow-shared",
        choices=CHOICES["allow_shared"],
        help="people: keep your own split or folds though they divide a subject or a file, and let no face "
        "decide a fold; recordings: make folds by subject, even within one recording. Results say so",
    )
    add("--exclude", metavar="FILE", help="subjects, sources or examples to erase and keep out for good")
    add("--restore", metavar="FILE", help="excluded subjects, sources or examples to bring back")
    add(
        "--dry-run",
        action="store_true",
        help="print the sources, subjects, classes and folds; decode nothing",
    )

    add = parser.add_argument_group("how to extract").add_argument
    add("--profile", choices=CHOICES["profile"], help="default: the layout's own, or clip")
    add("--size", type=int, choices=CHOICES["size"], help="a face's side in pixels (default: the profile's)")
    add("--fps", type=float, metavar="N", help="keep this many frames a second (default: all; 2 for pair)")
    add("--frames", type=_number_or("all"), metavar="N|all", help="for micro: interpolate to N (default: 10)")
    add("--cropped", action="store_true", help="the inputs are face crops already: detect nothing")
    add("--detector", choices=CHOICES["detector"], help="default: mtcnn")
    add("--decoder", choices=CHOICES["decoder"], help="default: pyav")
    add(
        "--engine",
        choices=CHOICES["engine"],
        help="reference runs facenet-pytorch's own MTCNN and dlib's own shape predictor on every frame; "
        "it needs faceshards[dlib] (default: fast)",
    )
    add("--predictor", metavar="FILE", help="your own dlib 68-point model")

    add = parser.add_argument_group("how to run").add_argument
    add("--workers", type=int, metavar="N", help="default: all cores")
    add(
        "--max-rejected",
        type=float,
        metavar="FRACTION",
        help="fail past this share of sources (default: 0.1)",
    )
    add("--stall-seconds", type=float, metavar="N", help="reject a source with no new frame for so long (60)")
    add("--replace", action="store_true", help="allow other extraction settings than the stored ones")
    add("--allow-drop", action="store_true", help="allow dropping samples whose source has vanished or fails")
    add("--quiet", action="store_true", help="print errors only")
    return parser


def _number_or(word: str) -> Callable[[str], int | str]:
    def read(text: str) -> int | str:
        if text.lower() == word:
            return word
        if not text.isdecimal():
            raise argparse.ArgumentTypeError(f"give a whole number or `{word}`, not {text}")
        return int(text)

    return read


if __name__ == "__main__":
    collect_rarely()
    main()
