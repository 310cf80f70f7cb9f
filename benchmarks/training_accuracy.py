"""Does the fast loop cost accuracy? python -m benchmarks.training_accuracy MODEL DATA [KEY=VALUE ...]"""

import argparse
import tempfile

import torch

from schemas import open_dataset
from training import Machine, Recipe, train
from training.check.plain import PlainRun, plain_run, stock_loader
from training.engine.device import Device
from training.methods.registry import find_method


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    device = Device(Machine()).torch.type
    method = find_method(options.model)
    for seed in range(options.seeds):
        overrides = dict(setting.split("=", 1) for setting in options.settings) | {"seed": str(seed)}
        plain = plain_run(method, options.data, method.default_recipe.updated(overrides), device=device)
        with tempfile.TemporaryDirectory() as output:
            machine = Machine(quiet=True)
            ours = train(
                options.model,
                options.data,
                output,
                overrides=overrides,
                fold=plain.fold.number,
                machine=machine,
            )
        assert ours is not None
        print(
            f"seed {seed}: ours {ours.accuracy:.2%}, plain {_accuracy(plain, options.data):.2%}", flush=True
        )


@torch.no_grad()
def _accuracy(run: PlainRun, url: str) -> float:
    """Over items, which for stills are the examples."""
    run.network.cpu().eval()
    loader = stock_loader(open_dataset(url), run.fold.test, run.inputs, Recipe())
    return float(
        torch.cat([run.network(batch).argmax(1) == batch["label"] for batch in loader]).float().mean()
    )


if __name__ == "__main__":
    main()
