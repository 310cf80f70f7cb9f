"""Everything that a build knows before it decodes: the rows, their folds and the settings."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipelines import naming
from pipelines.driver.exclusion import Exclusions
from pipelines.driver.options import BuildOptions
from pipelines.driver.previous import PreviousBuild
from pipelines.faces.cache import predictor_name
from pipelines.sources.exclusions import read_exclusions
from pipelines.sources.labels import with_one_spelling
from pipelines.sources.listing import list_sources
from pipelines.sources.source import Listing, Source
from schemas.errors import InputError
from schemas.fields import non_defaults
from schemas.folds import assign_folds
from schemas.manifest import Protocol
from schemas.settings import Settings

EXTRACTOR_VERSION = 2
"""Raise it with any change that alters extracted bytes, so that no build mixes old and new."""


@dataclass(frozen=True, slots=True)
class Planned:
    source: Source
    fold: int | None
    split: str | None
    group: str
    media: str
    """As in the index, and so is `work`."""
    work: str


@dataclass(frozen=True, slots=True)
class Plan:
    settings: Settings
    rows: list[Planned]
    protocol: Protocol
    folds: int
    exclusions: Exclusions
    left_out: int
    prefixes: dict[str, str]
    notes: list[str]


def make_plan(request: BuildOptions, earlier: PreviousBuild) -> Plan:
    listings = [
        list_sources(
            url,
            request.layout,
            pattern=request.pattern,
            skip=request.output,
            profile=request.profile,
            tier=request.tier,
        )
        for url in request.sources
    ]
    prefixes = _prefixes(request.sources, earlier.manifest.prefixes if earlier.manifest else {})
    listed = with_one_spelling(
        [
            _prefixed(source, prefixes[url], request.cropped)
            for url, listing in zip(request.sources, listings, strict=True)
            for source in listing.sources
        ]
    )
    settings = request.settings(_usual_profile(request, listings), all(source.cropped for source in listed))
    _check_tracks(listed, settings)
    asked = read_exclusions(request.exclude) if request.exclude else []
    exclusions = Exclusions(asked, listed, settings, earlier)
    sources = [source for source in listed if not exclusions.covers_source(source)]
    if not sources:
        raise InputError("Every source is excluded, so no data set is left. Delete the output folder.")

    usual_folds = {listing.folds for listing in listings}
    folding = assign_folds(
        sources, request.folds, usual_folds.pop() if len(usual_folds) == 1 else None, earlier.folds()
    )
    values = sorted(non_defaults(replace(settings, cropped=False, predictor=None)).items())
    method = naming.digest(values, predictor_name(settings.predictor), EXTRACTOR_VERSION)
    rows = []
    for source, fold, split, group in zip(
        sources, folding.folds, folding.splits, folding.groups, strict=True
    ):
        media = source.media
        place = naming.digest(media.url, source.name if media.kind == "pixels" else None)
        content = media.fingerprint, media.frame_rate, source.cropped, naming.span_values(source.span)
        rows.append(Planned(source, fold, split, group, place, naming.digest(method, place, content)))
    notes = [note for listing in listings for note in listing.notes]
    return Plan(
        settings, rows, folding.protocol, folding.count, exclusions, len(listed) - len(rows), prefixes, notes
    )


def _prefixes(urls: Sequence[str], earlier: dict[str, str]) -> dict[str, str]:
    """A source keeps its prefix from build to build, as its keys, folds and exclusions rest on it."""
    prefixes = {url: earlier[url] for url in urls if url in earlier}
    for url in urls:
        if url not in prefixes:
            bare = len(urls) == 1 or (url == urls[0] and "" in earlier.values())
            name = posixpath.splitext(posixpath.basename(url))[0]
            names = [""] * bare + [f"{name}/", *(f"{name}-{number}/" for number in range(2, len(urls) + 2))]
            prefixes[url] = next(name for name in names if name not in prefixes.values())
    return prefixes


def _prefixed(source: Source, prefix: str, cropped: bool) -> Source:
    if not prefix and not cropped:
        return source
    return replace(
        source,
        name=prefix + source.name,
        subject=source.subject and prefix + source.subject,
        subject_b=source.subject_b and prefix + source.subject_b,
        cropped=source.cropped or cropped,
    )


def _usual_profile(request: BuildOptions, listings: Sequence[Listing]) -> str:
    profiles = sorted({listing.profile or "clip" for listing in listings})
    if len(profiles) > 1 and request.profile is None:
        raise InputError(
            f"The sources suit different profiles ({', '.join(profiles)}). Choose with --profile."
        )
    return profiles[0]


def _check_tracks(sources: Sequence[Source], settings: Settings) -> None:
    """A label for one person must never be given to another."""
    for source in sources:
        if settings.selection.people == 1 and (source.subject_b or source.track_b is not None):
            raise InputError(
                f"{source.name} names a second person, which only --profile pair keeps. Pass that."
            )
        if not settings.selection.every_face and source.track is not None:
            raise InputError(
                f"{source.name} names a track, but the {settings.profile} profile keeps the main face alone. "
                "Pass --profile classroom or pair, or rename the column."
            )
