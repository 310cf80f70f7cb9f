"""`python -m pipelines.verify`: check that a data set is whole and that its folds don't leak."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import suppress

from schemas.errors import RebuiltError, command_errors


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m pipelines.verify",
        description="Check the checksums, the counts, and that no subject is in two folds.",
        allow_abbrev=False,
    )
    parser.add_argument("url", metavar="URL", help="the data set")
    url = parser.parse_args(argv).url
    with command_errors():
        from schemas.dataset import open_dataset
        from schemas.verification import find_faults

        while True:
            with suppress(RebuiltError):  # Then it is the new state that matters.
                faults = find_faults(dataset := open_dataset(url))
                break
        if faults:
            print(
                f"error: {dataset.url} has {len(faults):,} faults:", *faults[:50], sep="\n  ", file=sys.stderr
            )
            raise SystemExit(2)
        counts, shards = dataset.manifest.counts, len(dataset.manifest.shards)
        print(f"OK: {counts.samples:,} samples and {counts.frames:,} frames in {shards:,} shards")


if __name__ == "__main__":
    main()
