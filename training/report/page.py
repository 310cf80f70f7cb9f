"""The page of one run."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from schemas import storage
from schemas.dataset import Dataset, open_dataset
from schemas.errors import InputError
from schemas.pages.rendering import output_url, render
from training.report.curves import draw_curves
from training.report.faces import Attention, glimpse, lay_attention
from training.report.outcomes import Outcome, by_subject, mistakes, read_outcomes
from training.results.folder import RunFolder
from training.results.summary import read_results

PAGE = "report.html"
_MISTAKES = 24
_ATTENDED = 12


def write_report(run: storage.Location, output: storage.Location | None = None) -> str:
    """Write a run's page, by default into its folder, and return where it is."""
    folder = RunFolder(run)
    url = output_url(output or folder.file(PAGE))
    results = read_results(folder.url)
    names = [fold.name for fold in results.folds]
    outcomes = read_outcomes(folder, names, results.classes)
    wrong = mistakes(outcomes)
    dataset = _with_faces(results.run.test_data or results.run.data)
    parts = [folder.part(name) for name in names]
    page = render(
        "training.report",
        "run.html",
        url=folder.url,
        results=results,
        run=results.run,
        parts=parts,
        charts=draw_curves([part.history for part in parts]),
        subjects=by_subject(outcomes),
        mistake_count=len(wrong),
        mistakes=[(case, glimpse(dataset, case.example) if dataset else None) for case in wrong[:_MISTAKES]],
        attended=_attended(folder, names, dataset, outcomes) if dataset else [],
        has_faces=dataset is not None,
    )
    storage.write(url, page)
    return url


def _with_faces(url: str) -> Dataset | None:
    # A run outlives its data set, and one on typed sequences never had any. The scores need neither.
    try:
        return open_dataset(url)
    except InputError:
        return None


def _attended(
    folder: RunFolder, parts: Sequence[str], dataset: Dataset, outcomes: Sequence[Outcome]
) -> list[tuple[Outcome, Attention]]:
    """As many of each class as of any other, taken from the parts in turn."""
    by_example = {outcome.example: outcome for outcome in outcomes}
    candidates = defaultdict(list)
    for part in parts[:_ATTENDED]:
        arrays = folder.attention(part)
        turns: dict[str, itertools.count[int]] = defaultdict(itertools.count)
        for position, example in enumerate(arrays.pop("examples", ())):
            outcome = by_example[example]
            weights = {name: values[position] for name, values in arrays.items()}
            candidates[outcome.label].append((next(turns[outcome.label]), outcome, weights))
    each = max(_ATTENDED // max(len(candidates), 1), 1)
    laid = (
        (outcome, lay_attention(dataset, outcome.example, weights))
        for label in sorted(candidates)[:_ATTENDED]
        for _, outcome, weights in sorted(candidates[label], key=lambda candidate: candidate[0])[:each]
    )
    return [(outcome, attention) for outcome, attention in laid if attention]
