"""What a child process is asked to extract."""

from dataclasses import dataclass

from pipelines.sources.source import Media, Span


@dataclass(frozen=True, slots=True)
class FileSpans:
    """The ranges to extract from one file, each with the name of its work."""

    media: Media
    cropped: bool
    spans: dict[str, Span]
    every_face: bool = False
    """Keep every track, though the profile keeps the main face, since a row names one."""
