"""Several runs in one table."""

import posixpath
from collections.abc import Sequence

from schemas import storage
from schemas.errors import InputError
from schemas.pages.rendering import render
from training.report.destination import page_url
from training.results.difference import differences
from training.results.metrics import TITLES, shown
from training.results.records import RunRecord
from training.results.summary import read_results


def write_comparison(runs: Sequence[storage.Location], output: storage.Location) -> str:
    """Write the page that compares these runs, in the order given, and return where it is."""
    url = page_url(output)
    folders = list(dict.fromkeys(map(storage.absolute, runs)))
    results = [read_results(folder) for folder in folders]
    if len({result.measures for result in results}) > 1:
        raise InputError("These runs learnt different kinds of target, so they share no score to compare.")
    records = [result.run for result in results]
    shared = posixpath.commonprefix(folders).rpartition("/")[0] + "/"
    names = [folder.removeprefix(shared) for folder in folders]
    tests = {
        (run.test_identity or run.data_identity, run.as_published, *result.missing, *result.classes)
        for run, result in zip(records, results, strict=True)
    }
    page = render(
        "training.report",
        "comparison.html",
        runs=list(zip(names, results, _changes(records), strict=True)),
        results=results,
        measures={name: TITLES[name] for name in results[0].measures},
        shown=shown,
        differences=[(names[one.run], names[one.baseline], one) for one in differences(folders, results)],
        same_test=len(tests) == 1,
        papers=list(dict.fromkeys(name for record in records for name in record.paper)),
        classes=list(dict.fromkeys(name for result in results for name in result.classes)),
    )
    storage.write(url, page)
    return url


def _changes(records: Sequence[RunRecord]) -> list[dict[str, object]]:
    """For each run, the settings in which it differs from another run whose recipe has the same name."""
    return [
        {
            name: value
            for name, value in record.recipe.items()
            if any(
                other.recipe_name == record.recipe_name and other.recipe.get(name, value) != value
                for other in records
            )
        }
        for record in records
    ]
