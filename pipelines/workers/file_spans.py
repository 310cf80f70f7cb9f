"""What a child process is asked to extract."""

from dataclasses import dataclass

from pipelines.sources.source import Media, Span


@dataclass(frozen=True, slots=True)
class FileSpans:
    """The ranges to extract from one file, by their cache keys."""

    media: Media
    cropped: bool
    spans: dict[str, Span]
    every_face: bool = False
    """Keep every track, though the profile keeps the main face, since a row names one."""
    screen: str = ""
    """What earlier builds know of the file's people, as JSON: see `pipelines.jobs.screening`."""
