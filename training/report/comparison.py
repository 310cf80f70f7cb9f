"""Several runs in one table."""

import posixpath
from collections.abc import Sequence

from schemas import storage
from schemas.pages.rendering import output_url, render
from training.results.folder import RunRecord
from training.results.summary import read_results


def write_comparison(runs: Sequence[storage.Location], output: storage.Location) -> str:
    """Write the page that compares these runs, in the order given, and return where it is."""
    url = output_url(output)
    folders = list(dict.fromkeys(map(storage.absolute, runs)))
    results = [read_results(folder) for folder in folders]
    records = [result.run for result in results]
    shared = posixpath.commonprefix(folders).rpartition("/")[0] + "/"
    page = render(
        "training.report",
        "comparison.html",
        runs=list(
            zip((folder.removeprefix(shared) for folder in folders), results, _changes(records), strict=True)
        ),
        results=results,
        same_test=len(
            {(record.test_identity or record.data_identity, record.as_published) for record in records}
        )
        == 1,
        papers=list(dict.fromkeys(name for record in records for name in record.paper)),
        classes=list(dict.fromkeys(name for result in results for name in result.classes)),
    )
    storage.write(url, page)
    return url


def _changes(records: Sequence[RunRecord]) -> list[dict[str, object]]:
    """For each run, the settings in which it differs from another run of the same model and recipe."""
    return [
        {
            name: value
            for name, value in record.recipe.items()
            if any(
                (other.model, other.recipe_name) == (record.model, record.recipe_name)
                and other.recipe.get(name) != value
                for other in records
            )
        }
        for record in records
    ]
