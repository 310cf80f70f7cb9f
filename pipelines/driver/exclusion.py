"""Who and what stays out of a data set, in this build and all later ones."""

from collections.abc import Iterable, Sequence

from pipelines import naming
from pipelines.driver.previous import PreviousBuild
from pipelines.sources.source import Source
from schemas.errors import InputError
from schemas.names import canonical_subject
from schemas.settings import Settings


class Exclusions:
    """A subject's examples and tracks are remembered too, so a table that forgets the name can't undo it."""

    def __init__(
        self, asked: Sequence[str], sources: Sequence[Source], settings: Settings, earlier: PreviousBuild
    ) -> None:
        examples = {row["key"]: row["example"] for row in earlier.index} if asked else {}
        new = {examples.get(name, name.replace("\\", "/")) for name in asked}
        stored = set(earlier.manifest.excluded if earlier.manifest else ())
        self._settings = settings
        self.names = stored | new
        self._subjects = {canonical_subject(name) for name in self.names}
        if not self.names:
            return
        listed = [
            (naming.example_name(source, settings), source.name, subject, track)
            for source in sources
            for subject, track in ((source.subject, source.track), (source.subject_b, source.track_b))
        ]
        listed += [(r["example"], r["source"], r["subject"], r["track"]) for r in earlier.index]
        known = {name for example, path, _, _ in listed for name in (example, path)}
        subjects = {canonical_subject(name) for name in {*stored, *(entry[2] for entry in listed)} if name}
        if unknown := sorted(n for n in new - stored - known if canonical_subject(n) not in subjects):
            raise InputError(
                f"--exclude names {', '.join(unknown[:5])}, which is no subject, source or example here, so "
                "nothing was erased. Spell it as the index does."
            )
        for example, path, subject, track in listed:
            if subject and canonical_subject(subject) in self._subjects:
                self.names.add(example)
                if track is not None and settings.selection.every_face:
                    self.names.add(f"{path}#{track}")

    def covers(self, example: str, path: str, tracks: Iterable[int | None]) -> bool:
        return bool(self.names) and not self.names.isdisjoint(
            [example, path, *(f"{path}#{t}" for t in tracks)]
        )

    def covers_source(self, source: Source) -> bool:
        tracks = source.track, source.track_b
        return bool(self.names) and self.covers(
            naming.example_name(source, self._settings), source.name, tracks
        )
