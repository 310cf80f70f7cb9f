"""What a child process is asked to extract, and what it answers. A new field needs a default."""

from dataclasses import dataclass, field, replace

from pipelines import naming
from pipelines.extraction.findings import Findings
from pipelines.extraction.numbering import KnownTrack
from pipelines.extraction.sample_info import SampleInfo
from pipelines.media.stretches import Stretch
from pipelines.rejection import Rejected
from pipelines.sources.source import Media, Span
from schemas.settings import Settings

Place = tuple[str, int, int]
"""Where a sample's members lie: a file, an offset and a size."""


@dataclass(frozen=True, slots=True)
class FileSpans:
    """The ranges to extract from one file, by their cache keys."""

    media: Media
    cropped: bool
    spans: dict[str, Span]
    every_face: bool = False
    """Number every track, though the profile keeps the main face, since a row names one."""
    known: list[KnownTrack] = field(default_factory=list)
    start_at: Stretch | None = None
    """The ranges begin in this stretch, and are read to their ends."""
    within: Stretch | None = None
    """Only this stretch of the ranges is read, and the answer is its findings."""

    @property
    def key(self) -> str:
        """Of an answer that is about all the ranges."""
        erased = [(track.number, track.erased_from) for track in self.known if track.erased_from]
        return naming.digest(sorted(self.spans), self.within and self.within.first, erased)

    @property
    def size(self) -> int:
        """About how many bytes are read."""
        stretch = self.start_at or self.within
        return stretch.size if stretch else self.media.size

    def adjusted(self, settings: Settings) -> Settings:
        return replace(settings, faces="all") if self.every_face else settings


@dataclass(frozen=True, slots=True)
class Cuts:
    """A file is long enough to share among workers."""

    stretches: list[Stretch]
    long_spans: list[str]
    """The keys of the ranges that are cut too."""
    short_spans: list[str]
    """Each of these goes whole to the stretch where it begins."""


@dataclass(frozen=True, slots=True)
class Result:
    """A range's samples or why it has none; or under a `FileSpans.key`, cuts or a stretch's findings."""

    infos: list[SampleInfo] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    """One for each info, or for each `Window.data` of the findings."""
    reason: str | None = None
    detail: str = ""
    cuts: Cuts | None = None
    findings: list[Findings] = field(default_factory=list)

    @classmethod
    def rejected(cls, rejection: Rejected) -> Result:
        return cls(reason=rejection.reason, detail=rejection.detail)
