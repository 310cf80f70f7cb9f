"""The data set's page. Every list on it is cut at a fixed length, so its size doesn't grow with the data."""

from collections import defaultdict
from functools import partial

import pyarrow.compute as pc

from pipelines.people.findings import count_divided, names_of_one_person
from pipelines.report.cards import read_card, sheet_rows
from pipelines.report.counts import take_census
from pipelines.report.duplicates import find_copies
from pipelines.report.quality_flags import find_flagged
from pipelines.report.scenes import recordings
from schemas import storage
from schemas.dataset import open_dataset
from schemas.pages.rendering import output_url, render
from schemas.reasons import REMEDIES
from schemas.tables.spreadsheet import csv_bytes

_FLAGGED = 48
_TWINS, _TWIN_NAMES = 24, 6
_CLASSES = 40
_SHEET_FACES = 128
_FACES_A_ROW = 8
_EXCLUDE_COLUMNS = ("subject", "source", "example")


def write_report(data: storage.Location, output: storage.Location) -> str:
    """Write the page for a data set, and return where it is."""
    url = output_url(output)
    dataset = open_dataset(data)
    census = take_census(dataset.index)
    classes = sorted(name for name, _ in census.classes.most_common(_CLASSES))
    rows_a_class = min(max(_SHEET_FACES // _FACES_A_ROW // max(len(classes), 1), 1), 3)
    twins = names_of_one_person(dataset.index)
    rejected = defaultdict(list)
    for row in dataset.rejected.select(["reason", "source", "detail"]).to_pylist():
        rejected[row["reason"]].append(row)
    page = render(
        "pipelines.report",
        "dataset.html",
        dataset=dataset,
        census=census,
        classes=classes,
        sheets=sheet_rows(dataset.index, classes, rows_a_class * _FACES_A_ROW),
        flagged=find_flagged(dataset.index, dataset.settings, _FLAGGED),
        twins=[
            [dataset.index["subject"].index(name).as_py() for name in names[:_TWIN_NAMES]]
            for names in twins[:_TWINS]
        ],
        twin_count=len(twins),
        divided=count_divided(dataset.index),
        people=pc.count_distinct(dataset.index["person"]).as_py(),
        recordings=list(recordings(dataset)) if dataset.settings.selection.every_face else [],
        copies=find_copies(dataset.index),
        rejected=sorted(rejected.items(), key=lambda item: -len(item[1])),
        remedies=REMEDIES,
        read_card=partial(read_card, dataset),
        exclude_header=csv_bytes(_EXCLUDE_COLUMNS, []).decode(),
        exclude_line=_exclude_line,
    )
    storage.write(url, page)
    return url


def _exclude_line(subject: str | None = None, source: str | None = None, example: str | None = None) -> str:
    table = csv_bytes(_EXCLUDE_COLUMNS, [(subject, source, example)])
    return table.decode().partition("\n")[2]
