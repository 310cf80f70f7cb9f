"""The files that prediction writes, all from one pass over its results."""

import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from pipelines.rejection import Rejected
from pipelines.sources.source import Source
from schemas import storage
from schemas.errors import InputError
from schemas.geometry import Pixels
from schemas.settings import Settings
from schemas.tables.spreadsheet import write_csv
from training.config.targets import Targets
from training.predict.annotate import AnnotatedVideo, annotated_video, is_annotated_video
from training.predict.destinations import Destination, check_destinations, same_file
from training.predict.inputs import Example
from training.predict.prediction import Cell, Prediction
from training.predict.report import Report, is_report
from training.predict.tables import FaceTable, Summary, is_face_table, is_summary


@dataclass(frozen=True, slots=True)
class Result:
    """Of one example."""

    name: str
    columns: Mapping[str, Cell]
    faces: Iterable[Prediction]
    """It can be read more than once."""
    portraits: Mapping[int, Pixels] = field(default_factory=dict)
    source: Source | None = None
    """Where it has frames that can be drawn on."""
    failure: str | None = None


class Files:
    def __init__(
        self,
        output: storage.Location | None,
        video: storage.Location | None,
        summary: storage.Location | None,
        report: storage.Location | None,
    ) -> None:
        kinds = (
            ("--output", output, ".csv", is_face_table),
            ("--video", video, ".mp4", is_annotated_video),
            ("--summary", summary, ".csv", is_summary),
            ("--report", report, ".html", is_report),
        )
        self._destinations = {
            option: Destination(option, storage.absolute(location), suffix, is_ours, suffix == ".mp4")
            for option, location, suffix, is_ours in kinds
            if location
        }
        if not self._destinations:
            raise InputError("There is nothing to write. Give --output, --summary, --report or --video.")

    def check(self, given: Sequence[str], examples: list[Example]) -> list[Example]:
        """Refuse to overwrite what isn't ours. Gives the examples, less our own video in an input folder."""
        if video := self._destinations.get("--video"):
            examples = [
                one for one in examples if not (one.found and same_file(one.source.media.url, video.url))
            ]
        inputs = {*map(storage.absolute, given), *(example.source.media.url for example in examples)}
        check_destinations(list(self._destinations.values()), inputs)
        return examples

    def write(
        self,
        results: Iterable[Result],
        columns: Sequence[str],
        targets: Targets,
        settings: Settings,
        model: str,
        failures: Sequence[object],
    ) -> Counter[str | None]:
        """All the files appear at the end, or none. `failures` may grow while `results` is read."""
        table, summary, report = FaceTable(targets, columns), Summary(targets, columns), Report(targets)
        counts: Counter[str | None] = Counter()

        def rows(video: AnnotatedVideo | None) -> Iterator[Sequence[object]]:
            for result in results:
                faces = result.faces
                if video and result.source:
                    _draw(video, result.source, faces)
                if "--summary" in paths:
                    faces = summary.following(result.name, result.columns, faces, result.failure)
                if "--report" in paths:
                    faces = report.following(faces, result.portraits)
                for face in faces:
                    counts[face.prediction] += 1
                    yield table.row(face)

        with ExitStack() as stack:
            paths = {
                option: stack.enter_context(storage.writing(destination.url))
                for option, destination in self._destinations.items()
            }
            for path in paths.values():
                path.touch()  # A folder that can't be written to shows now, not after the work.
            video = (
                stack.enter_context(annotated_video(paths["--video"], settings))
                if "--video" in paths
                else None
            )
            if "--output" in paths:
                with paths["--output"].open("wb") as file:
                    write_csv(file, table.header, rows(video))
            else:
                deque(rows(video), maxlen=0)
            if "--summary" in paths:
                with paths["--summary"].open("wb") as file:
                    write_csv(file, summary.header, summary.rows)
            if "--report" in paths:
                paths["--report"].write_bytes(report.page(model, list(map(str, failures))))
        return counts


def _draw(video: AnnotatedVideo, source: Source, faces: Iterable[Prediction]) -> None:
    try:
        video.add(source, faces)
    except Rejected as rejection:  # The file has changed since its faces were read, or breaks off later.
        print(f"warning: {source.name} is not drawn in full: {rejection.detail}.", file=sys.stderr)
