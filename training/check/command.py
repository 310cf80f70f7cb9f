"""python -m training.check"""

import argparse
import traceback
from collections.abc import Sequence

from schemas.errors import InputError, command_errors
from training.config.machine import CHOICES, Machine
from training.options import add_plugin_option, load_plugins

_TIMM_EXAMPLE = "resnet18"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m training.check",
        description="Check that each model trains, resumes and agrees with the CPU, and time it beside a "
        "plain loop. It uses synthetic data and downloads nothing. The exit code is 1 if a check fails.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help=f"by default, all ours and {_TIMM_EXAMPLE}"
    )
    for name in ("device", "precision"):
        parser.add_argument(f"--{name}", choices=CHOICES[name], default="auto")
    add_plugin_option(parser)
    options = parser.parse_args(argv)

    from schemas import storage
    from training.check.trial import Trial
    from training.engine.device import Device
    from training.methods.registry import find_method, methods

    with command_errors(), storage.scratch_folder() as folder:
        load_plugins(options)
        chosen = [find_method(name) for name in dict.fromkeys(options.models or [*methods(), _TIMM_EXAMPLE])]
        device = Device(Machine(options.device, options.precision, quiet=True), trains=True)
        print(f"Checking on {device}, with synthetic data.", flush=True)
        failed = []
        for number, method in enumerate(chosen):
            try:
                # The first model is also read by a loader worker. That path is the same for all.
                findings = ", ".join(Trial(method, device, folder, workers=int(number == 0)).run())
            except Exception as error:  # The other models are still worth checking.
                failed.append(method.name)
                findings = f"FAILED: {error}"
                if not isinstance(error, AssertionError | InputError):
                    traceback.print_exc()
            print(f"{method.name:<21} {findings}", flush=True)
    print(f"Failed: {', '.join(failed)}." if failed else f"All {len(chosen)} passed.")
    if failed:
        raise SystemExit(1)
