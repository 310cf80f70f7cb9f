"""`python -m benchmarks [NAME...]` prints the table in Markdown. Run it on an idle machine."""

import argparse
import importlib
import tempfile
from pathlib import Path

NAMES = (
    *("extraction", "workers", "large_frames", "long_recording", "scenes", "profiles", "faces", "skin"),
    *("scale", "driver", "slow_store", "export"),
    *("streaming", "training", "training_patches", "gpu"),
    *("prediction", "prediction_stream", "prediction_export", "expressions"),
)


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _line(row):
    times = "×" * (row.theirs is not None)
    bounds = [
        ""
        if bound is None
        else f"{'≤' if row.lower_is_better else '≥'} {bound:g}{times}{' missed' * (not row.meets(bound))}"
        for bound in (row.must, row.goal)
    ]
    peer = [f"{row.beside}: {_number(row.theirs)}", f"**{_number(row.figure)}×**"] if times else ["", ""]
    return f"| {' | '.join([row.path, f'{_number(row.ours)} {row.unit}', *peer, *bounds])} |"


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)} (default: all)")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"there is no benchmark named {', '.join(unknown)}")
    print("| Path | Ours | Beside | Ratio | Must | Goal |\n|---|---|---|---|---|---|")
    missed = False
    for name in names:
        with tempfile.TemporaryDirectory(prefix="faceshards-") as work:
            for row in importlib.import_module(f"benchmarks.{name}").measure(Path(work)):
                print(_line(row), flush=True)
                missed |= row.must is not None and not row.meets(row.must)
    raise SystemExit(int(missed))


if __name__ == "__main__":
    main()
