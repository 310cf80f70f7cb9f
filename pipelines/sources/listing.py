"""List one `--source`, without opening any media."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from pipelines.sources.layouts import fer2013
from pipelines.sources.pattern import list_by_pattern
from pipelines.sources.registry import layout_named, recognised_layouts
from pipelines.sources.source import Listing, Source
from pipelines.sources.table import list_table, lists_labels
from pipelines.sources.tree import Tree, is_hidden, is_image, is_video, passed_over
from schemas import storage
from schemas.errors import InputError
from schemas.names import canonical_subject as canonical_subject
from schemas.names import label_spellings, subject_spellings
from schemas.storage import Entry
from schemas.tables.grids import MAX_ROWS, is_table

MAX_SOURCES = MAX_ROWS
_UNDECODED = re.compile("[\udc80-\udcff]")


def list_sources(
    url: storage.Location,
    layout: str | None = None,
    *,
    pattern: str | None = None,
    skip: str | None = None,
    profile: str | None = None,
    tier: str | Sequence[str] | None = None,
) -> Listing:
    """The sources of a folder, a table or one media file, sorted by name; a file's rows keep their order.

    `skip` is a folder to leave out: the output. `profile` is the one that the user named, if any.
    """
    url = storage.absolute(url)
    if pattern and layout not in (None, "folder"):
        raise InputError(f"The {layout} layout has its own paths. Give --layout or --pattern, not both.")
    try:
        entry = storage.stat(url)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"The source {url} doesn't exist. Give a folder, a table or a media file.") from None
    if entry is not None and is_table(url) and not pattern:
        listing = _list_table(url, layout, skip, profile)
    elif entry is not None:
        listing = _list_tree(Tree(posixpath.dirname(url), (entry,), profile), layout or "folder", pattern)
    else:
        listing = _list_folder(url, layout, pattern, skip, profile)
    if not listing.sources:
        kind = f"nothing of the {layout} layout" if layout not in (None, "folder") else "no videos or images"
        raise InputError(" ".join((f"Found {kind} in {url}. Check the path.", *listing.notes)))
    if len(listing.sources) > MAX_SOURCES:
        raise InputError(f"{url} has more than {MAX_SOURCES:,} sources. Build it as several data sets.")
    if garbled := next((source.name for source in listing.sources if _UNDECODED.search(source.name)), None):
        raise InputError(
            f"The name {garbled!a} is not UTF-8, as when an archive is unpacked in the wrong encoding. "
            "Rename it, or unpack the archive again."
        )
    sources = sorted(with_one_spelling(listing.sources), key=lambda source: source.name)
    stills = all(source.media.kind in ("image", "pixels") for source in sources)
    return replace(listing, sources=tuple(sources), profile=listing.profile or ("still" if stills else None))


def is_annotation_file(url: str) -> bool:
    """Whether the name is that of a table or an ELAN file, which lists media, and not that of media."""
    return is_table(url) or url.lower().endswith(".eaf")


def with_one_spelling(sources: Sequence[Source]) -> list[Source]:
    """The same sources, with one spelling for each label and each subject."""
    labels = label_spellings(source.label for source in sources if source.label)
    subjects = subject_spellings(name for item in sources for name in (item.subject, item.subject_b) if name)
    respelt = []
    for source in sources:
        label = labels.get(source.label or "")
        first, second = subjects.get(source.subject or ""), subjects.get(source.subject_b or "")
        same = (label, first, second) == (source.label, source.subject, source.subject_b)
        respelt.append(source if same else replace(source, label=label, subject=first, subject_b=second))
    return respelt


def _list_table(url: str, layout: str | None, skip: str | None, profile: str | None) -> Listing:
    if layout == "fer2013" or (layout is None and fer2013.is_pixel_table(url)):
        return fer2013.from_table(url)
    if layout in (None, "folder"):
        return list_table(url)
    # The sheet of a known data set stands for the folder that it lies in.
    return _list_folder(posixpath.dirname(url), layout, None, skip, profile)


def _list_folder(
    url: str, layout: str | None, pattern: str | None, skip: str | None, profile: str | None
) -> Listing:
    files = storage.list_files(url)
    outputs = _outputs(url, files, skip)
    files = [entry for entry in files if not entry.path.startswith(outputs)]
    hidden = {entry.path for entry in files if is_hidden(entry.path)}
    tree = Tree(url, tuple(entry for entry in files if entry.path not in hidden), profile)
    listing = _list_tree(tree, layout, pattern)
    return replace(listing, notes=(*listing.notes, *passed_over(hidden, "hidden files")))


def _outputs(url: str, files: Sequence[Entry], skip: str | None) -> tuple[str, ...]:
    """The data sets inside a source. Their thumbnails are no sources."""
    manifests = {
        entry.path.removesuffix("dataset.json") for entry in files if entry.path.endswith("/dataset.json")
    }
    folders = manifests & {
        entry.path.rpartition("shards/")[0] for entry in files if entry.path.endswith(".tar")
    }
    if skip and (output := storage.absolute(skip)).startswith(f"{url}/"):
        folders.add(f"{output[len(url) + 1 :]}/")
    return tuple(folders)


def _list_tree(tree: Tree, layout: str | None, pattern: str | None) -> Listing:
    known = [] if layout or pattern else recognised_layouts(tree)
    if len(known) > 1:
        raise InputError(
            f"{tree.url} holds several data sets: {', '.join(known)}. Name one with --layout, or give "
            "each folder as a --source. For CASME II, SAMM and SMIC together, use --layout megc."
        )
    if not (layout or pattern or known) and (sheet := _label_sheet(tree)):
        listing = list_table(tree.locate(sheet))
        note = f"Took the sources from {sheet}. To read the folders instead, pass --layout folder."
        return replace(listing, notes=(note, *listing.notes))
    name = layout or next(iter(known), "folder")
    listing = list_by_pattern(tree, pattern) if pattern else layout_named(name)(tree)
    notes = (
        [f"Recognised the {name} layout. To read it as plain folders, pass --layout folder."] if known else []
    )
    listed = {source.name for source in listing.sources} | {source.media.url for source in listing.sources}
    others = [entry.path for entry in tree.files if entry.path not in listed]
    others = [
        path
        for path in others
        if listed.isdisjoint((tree.locate(path), tree.locate(posixpath.dirname(path))))
    ]
    unused = {path for path in others if is_image(path) or is_video(path)}
    notes += [*listing.notes, *passed_over(unused, f"media files that the {name} layout doesn't use")]
    # A layout's tables are its label files, which it has read.
    strays = [path for path in others if path not in unused and (name == "folder" or not is_table(path))]
    notes += passed_over(strays, "files that are no videos or images")
    tables = [path for path in strays if is_table(path) and "/" not in path and not path.endswith(".txt")]
    if tables and not pattern:
        notes.append(f"To take labels from {tables[0]}, give that file as the source, not its folder.")
    return replace(listing, notes=tuple(notes))


def _label_sheet(tree: Tree) -> str | None:
    """A table of labels outranks folder names, which may be days or cameras and would hide the subjects."""
    tables = (entry.path for entry in tree.files if "/" not in entry.path and is_table(entry.path))
    sheets = [path for path in tables if lists_labels(tree.locate(path))]
    if len(sheets) > 1:
        raise InputError(
            f"{tree.url} holds several tables of labels: {', '.join(sheets[:5])}. Give one as the source, "
            "or pass --layout folder to read the folders."
        )
    return next(iter(sheets), None)
