"""The page of one run."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from schemas import storage
from schemas.dataset import Dataset, open_dataset
from schemas.errors import InputError
from schemas.pages.rendering import render
from training.config.recipe import FRAME_FILTERS, Recipe
from training.report.curves import draw_curves
from training.report.destination import own_page_url, page_url
from training.report.faces import Attention, overlay_attention, thumbnails
from training.report.outcomes import Outcome, by_subject, mistakes, outcomes_of, scatters
from training.results.folder import RunFolder
from training.results.metrics import TITLES, shown
from training.results.records import Predictions
from training.results.summary import read_results

_MISTAKES = 24
_ATTENDED = 12


def write_report(run: storage.Location, output: storage.Location | None = None) -> str:
    """Write a run's page, by default into its folder, and return where it is."""
    folder = RunFolder(run)
    url = page_url(output) if output else own_page_url(folder)
    results = read_results(folder.url)
    names = [fold.name for fold in results.folds]
    targets, table = results.run.targets, Predictions.joined([folder.predictions(name) for name in names])
    outcomes = outcomes_of(targets, table)
    wrong = mistakes(outcomes)
    dataset = _with_faces(results.run.test_data or results.run.data)
    folds = [folder.fold(name) for name in names]
    page = render(
        "training.report",
        "run.html",
        url=folder.url,
        results=results,
        run=results.run,
        folds=folds,
        charts=draw_curves([fold.history for fold in folds]),
        subjects=by_subject(targets, table),
        scatters=scatters(targets, table),
        measures={name: TITLES[name] for name in results.measures},
        shown=shown,
        mistake_count=len(wrong),
        mistakes=[
            (case, thumbnails(dataset, case.example) if dataset else None) for case in wrong[:_MISTAKES]
        ],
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
    folder: RunFolder, folds: Sequence[str], dataset: Dataset, outcomes: Sequence[Outcome]
) -> list[tuple[Outcome, Attention]]:
    """As many of each class as of any other, taken from the folds in turn."""
    by_example = {outcome.example: outcome for outcome in outcomes}
    candidates = defaultdict(list)
    for fold in folds[:_ATTENDED]:
        arrays = folder.attention(fold)
        turns: dict[str, itertools.count[int]] = defaultdict(itertools.count)
        for position, example in enumerate(arrays.pop("examples", ())):
            outcome = by_example[example]
            weights = {name: values[position] for name, values in arrays.items()}
            candidates[outcome.label].append((next(turns[outcome.label]), outcome, weights))
    settings = folder.record().recipe
    frame_filter = Recipe(**{name: settings[name] for name in FRAME_FILTERS if name in settings})
    each = max(_ATTENDED // max(len(candidates), 1), 1)
    laid = (
        (outcome, overlay_attention(dataset, outcome.example, weights, frame_filter))
        for label in sorted(candidates)[:_ATTENDED]
        for _, outcome, weights in sorted(candidates[label], key=lambda candidate: candidate[0])[:each]
    )
    return [(outcome, attention) for outcome, attention in laid if attention]
