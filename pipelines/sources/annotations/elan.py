"""ELAN's annotations as sources: choose the tiers, and find each document's video."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from pipelines.sources.annotations.eaf import Annotation, Document, LinkedMedia
from pipelines.sources.repeats import without_repeats
from pipelines.sources.source import Listing, Media, Source, Span
from pipelines.sources.table import own_columns
from pipelines.sources.table_paths import TablePaths
from pipelines.sources.tree import is_video, passed_over
from schemas.errors import InputError
from schemas.tables.rows import is_blank


def list_documents(folder: str, documents: Sequence[Document], asked: Sequence[str]) -> Listing:
    """A source for each annotation on the tiers that were `asked` for. Names are relative to `folder`."""
    paths = TablePaths(folder)
    counts = Counter(item.tier for document in documents for item in document.annotations)
    tiers = _chosen_tiers(documents[0].url if len(documents) == 1 else folder, counts, asked)
    sources: list[Source] = []
    origins: list[tuple[str, str]] = []
    notes, unused, used = [], [], []
    for document in documents:
        if not (annotations := [item for item in document.annotations if item.tier in tiers]):
            unused.append(posixpath.basename(document.url))
            continue
        name, media, origin = _video(document, paths, folder)
        if sum(any(map(is_video, linked.links)) for linked in document.media) > 1:
            notes.append(f"{posixpath.basename(document.url)} links several videos. Took the first, {name}.")
        used += annotations
        for item in annotations:
            span = Span(round(max(item.start + origin, 0), 6), round(item.end + origin, 6))
            if item.end > item.start and item.end + origin > 0:
                label, extras = None if is_blank(item.text) else item.text, own_columns(("tier", item.tier))
                sources.append(
                    Source(name, media, span, label=label, subject=item.participant, extras=extras)
                )
                origins.append((document.url, item.place))
    listing = without_repeats(sources, origins.__getitem__, compare_extras=False)
    notes = [
        f"Read the ELAN tier{'s' * (len(tiers) > 1)} {_some(tiers)}.",
        *notes[:3],
        *passed_over(unused, "ELAN files with no annotation on those tiers"),
        *_counted(used, sources),
    ]
    return replace(listing, notes=(*notes, *listing.notes))


def _chosen_tiers(url: str, counts: Counter[str], asked: Sequence[str]) -> list[str]:
    if not counts:
        raise InputError(f"{url} holds no annotations. Check that the work was saved.")
    offered = _some([f"{tier} ({count:,})" for tier, count in counts.items()])
    if not asked and len(counts) > 1:
        raise InputError(
            f"{url} has annotations on several tiers: {offered}. Name the one that holds the labels with "
            "--tier. Repeat the option, or use * as a wildcard, where each person has a tier."
        )
    chosen = [] if asked else list(counts)
    for name in asked:
        pattern = name.strip().casefold().replace("[", "[[]")
        fitting = [name] if name in counts else [t for t in counts if fnmatchcase(t.casefold(), pattern)]
        if not fitting:
            raise InputError(f"{url} has no annotations on a tier {name!r}. Choose --tier from {offered}.")
        chosen += fitting
    return list(dict.fromkeys(chosen))


def _video(document: Document, paths: TablePaths, root: str) -> tuple[str, Media, float]:
    """The first linked video. Failing any link to one, the video named as the sound file or the document."""
    folder = posixpath.dirname(document.url.removeprefix(root).lstrip("/"))
    videos = [linked for linked in document.media if any(map(is_video, linked.links))]
    try:
        for linked in videos[:1]:
            if found := paths.find_linked(linked.links, folder):
                return *found, linked.origin
        for linked in () if videos else (*document.media, LinkedMedia((document.url,))):
            if found := paths.find_video_like(linked.links, folder):
                return *found, linked.origin
    except InputError as error:
        raise InputError(f"{document.url}: {error}") from error
    if videos:
        name = posixpath.basename(videos[0].links[-1])
        raise InputError(
            f"{document.url} links the video {name}, which wasn't found. Put it beside that file."
        )
    stem = posixpath.splitext(posixpath.basename(document.url))[0]
    raise InputError(f"{document.url} links no video. Link one in ELAN, or put it beside as {stem}.mp4.")


def _counted(annotations: Sequence[Annotation], sources: Sequence[Source]) -> Iterator[str]:
    counts = {
        "annotations have no length, and are left out": len(annotations) - len(sources),
        "annotations have no text, so no label": sum(source.label is None for source in sources),
        "annotations have no times of their own, and take equal shares of their parent's": sum(
            item.estimated for item in annotations
        ),
    }
    yield from (f"{count:,} {what}." for what, count in counts.items() if count)


def _some(names: Collection[str]) -> str:
    return ", ".join(list(names)[:20]) + ", ..." * (len(names) > 20)
