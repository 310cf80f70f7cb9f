"""What a child process does with one file."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pipelines.extraction.findings import Findings
from pipelines.extraction.joining import join
from pipelines.extraction.numbering import shows_erased
from pipelines.extraction.recording import Recording
from pipelines.extraction.spool import Spool
from pipelines.media.stretches import Stretch
from pipelines.rejection import Rejected
from pipelines.workers.file_spans import FileSpans, Result
from pipelines.workers.sharing import find_cuts
from schemas.settings import Settings

Answer = bytes | tuple[str, Result]
"""The members of some samples come first, and then the result that they belong to, with its key."""


def answer(
    file: FileSpans, settings: Settings, on_frame: Callable[[], None] = lambda: None
) -> Iterator[Answer]:
    """Raises Rejected for all the ranges that have no result yet."""
    settings = file.adjusted(settings)
    if cuts := find_cuts(file, settings):
        yield file.key, Result(cuts=cuts)
        return
    with Spool() as spool:
        recording = Recording(file.media, file.spans, settings, file.cropped, spool, file.within or Stretch())
        found = recording.findings(on_frame, file.start_at)
        if file.within:
            sent: list[int] = []
            findings = [_without_erased(one, file, sent) for one in found]
            yield from map(spool.read, sent)
            yield file.key, Result(findings=findings)
            return
        for key, outcome in (
            pair for one in found for pair in join([one], settings, file.cropped, file.known)
        ):
            if isinstance(outcome, Rejected):
                yield key, Result.rejected(outcome)
            else:
                yield from (spool.read(data) for _, _, data in outcome)
                yield key, Result([info for info, _, _ in outcome])


def _without_erased(findings: Findings, file: FileSpans, sent: list[int]) -> Findings:
    """The spool's numbers of the other windows are added to `sent`, and they are renumbered by it."""
    ranges = {}
    for key, found in findings.ranges.items():
        appearances = []
        for one in found.appearances:
            kept = [] if shows_erased(findings.fragments[one.fragment], file.known, key) else one.windows
            windows = [replace(window, data=len(sent) + place) for place, window in enumerate(kept)]
            sent += [window.data for window in kept]
            appearances.append(replace(one, windows=windows))
        ranges[key] = replace(found, appearances=appearances)
    return replace(findings, ranges=ranges)
