"""List one `--source`: choose its reader or layout, and check what it gives. No media are decoded."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from pipelines.sources.annotations import boris, elan_text
from pipelines.sources.annotations.eaf import read_eaf
from pipelines.sources.annotations.elan import list_documents
from pipelines.sources.labels import with_classes_checked, with_one_spelling
from pipelines.sources.layouts import elan, fer2013, ferplus, meld
from pipelines.sources.pattern import list_by_pattern
from pipelines.sources.registry import layout_named, recognised_layouts
from pipelines.sources.source import Listing, Media, Source
from pipelines.sources.table import list_table, lists_labels
from pipelines.sources.table_paths import parent_of
from pipelines.sources.tree import Tree, file_media, is_hidden, is_media, passed_over, path_ending
from schemas import storage
from schemas.errors import InputError
from schemas.storage import Entry
from schemas.tables.grids import MAX_ROWS, is_table, read_grids, suffix_of
from schemas.urls import is_http, without_secrets

MAX_SOURCES = MAX_ROWS
_UNDECODED = re.compile("[\udc80-\udcff]")
_THUMBNAIL = re.compile(r"tracks/[0-9a-f]+-[0-9]+\.jpg")
_PUBLISHED_SHEETS = {"ferplus": ferplus.VOTES, "meld": meld.SHEET}
_SIDE_FILES = (".eaf", ".pfsx", ".npy")
"""With tables, the files from which layouts read their labels. ELAN keeps its preferences in .pfsx."""


def list_sources(
    url: storage.Location,
    layout: str | None = None,
    *,
    pattern: str | None = None,
    skip: str | None = None,
    profile: str | None = None,
    tier: str | Sequence[str] | None = None,
) -> Listing:
    """The sources of a folder, table, ELAN file or media file, by name. A file's rows keep their order.

    `skip` is the output folder, whose own files are no sources. `profile` is the one that the user named, if
    any, and `tier` the ELAN tiers that hold the labels.
    """
    url = storage.absolute(url)
    if pattern and layout not in (None, "folder"):
        raise InputError(f"The {layout} layout has its own paths. Give --layout or --pattern, not both.")
    # The files are filled in by whichever branch needs them.
    tree = Tree(url, (), profile, (tier,) if isinstance(tier, str) else tuple(tier or ()))
    listing, shown = _list(tree, layout, pattern, skip), storage.public(url)
    if not listing.sources:
        kind = f"nothing of the {layout} layout" if layout not in (None, "folder") else "no videos or images"
        raise InputError(" ".join((f"Found {kind} in {shown}. Check the path.", *listing.notes)))
    if len(listing.sources) > MAX_SOURCES:
        raise InputError(f"{shown} has more than {MAX_SOURCES:,} sources. Build it as several data sets.")
    if any(_UNDECODED.search(source.name) for source in listing.sources):
        listing = replace(
            listing, sources=tuple(replace(one, name=_as_utf8(one.name)) for one in listing.sources)
        )
    sources = tuple(sorted(with_one_spelling(listing.sources), key=lambda source: source.name))
    listing = with_classes_checked(replace(listing, sources=sources), shown)
    notes = [without_secrets(note) for note in listing.notes]
    if tree.tiers and "tier" not in sources[0].extras:
        notes.append(f"{shown} holds no ELAN annotations, so --tier doesn't apply to it.")
    stills = all(item.media.kind in ("image", "pixels") for item in sources) and not _moves(sources[0].media)
    return replace(listing, profile=listing.profile or ("still" if stills else None), notes=tuple(notes))


def _as_utf8(name: str) -> str:
    """In the C locale, Python leaves a file name's accents undecoded."""
    try:
        return name.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise InputError(
            f"The name {name!a} is not UTF-8, as when an archive is unpacked in the wrong encoding. "
            "Rename it, or unpack the archive again."
        ) from None


def is_annotation_file(url: str) -> bool:
    """Whether the name is that of a table or an ELAN file, which lists media, and not that of media."""
    return is_table(url) or suffix_of(url) == ".eaf"


def _list(tree: Tree, layout: str | None, pattern: str | None, skip: str | None) -> Listing:
    url = tree.url
    try:
        entry = storage.stat(url)
    except FileNotFoundError, NotADirectoryError:
        raise InputError(
            f"The source {storage.public(url)} doesn't exist. Give a folder, a table or a media file."
        ) from None
    if entry is None:
        return _list_folder(tree, layout, pattern, skip)
    if is_annotation_file(url) and not pattern:
        sheets = (name for name, sheet in _PUBLISHED_SHEETS.items() if path_ending(sheet).search(url))
        layout = layout or next(sheets, None)
        if layout == "fer2013" or (layout is None and fer2013.is_pixel_table(url)):
            return fer2013.from_table(url)
        if layout in (None, "folder", "elan"):
            return _list_annotations(url, tree.tiers)
        # The sheet of a known data set stands for the folder that it lies in.
        return _list_folder(replace(tree, url=parent_of(url)), layout, None, skip)
    if is_http(url) and "?" in url:
        return Listing(
            (Source(storage.public(url).removeprefix(f"{parent_of(url)}/"), file_media(url, entry)),)
        )
    return _list_tree(replace(tree, url=parent_of(url), files=(entry,)), layout or "folder", pattern)


def _list_annotations(url: str, tiers: Sequence[str]) -> Listing:
    if suffix_of(url) == ".eaf":
        return list_documents(parent_of(url), [read_eaf(url)], tiers)
    grids = read_grids(url)
    if boris.recognises(grids):
        return boris.list_export(url, grids)
    return elan_text.list_export(url, grids, tiers) if elan_text.recognises(grids) else list_table(url, grids)


def _list_folder(tree: Tree, layout: str | None, pattern: str | None, skip: str | None) -> Listing:
    files = storage.list_files(tree.url)
    if outputs := _outputs(tree.url, files, skip):
        files = [entry for entry in files if not _is_built(entry.path, outputs)]
    hidden = {entry.path for entry in files if is_hidden(entry.path)}
    tree = replace(tree, files=tuple(entry for entry in files if entry.path not in hidden))
    listing = _list_tree(tree, layout, pattern)
    return replace(listing, notes=(*listing.notes, *passed_over(hidden, "hidden files")))


def _outputs(url: str, files: Sequence[Entry], skip: str | None) -> tuple[str, ...]:
    """The folders of the data sets that lie inside a source."""
    manifests = {
        entry.path.removesuffix("dataset.json") for entry in files if entry.path.endswith("/dataset.json")
    }
    folders = manifests & {
        entry.path.rpartition("shards/")[0] for entry in files if entry.path.endswith(".tar")
    }
    if skip and (output := storage.absolute(skip)).startswith(f"{url}/"):
        folders.add(f"{output[len(url) + 1 :]}/")
    return tuple(folders)


def _is_built(path: str, outputs: Sequence[str]) -> bool:
    """Whether a build may have written it. The user's own files in an output folder still count."""
    inside = [path.removeprefix(folder) for folder in outputs if path.startswith(folder)]
    ours = ("shards/", "work/", "index-", "rejected", "tracks.csv", "dataset.", "report.html")
    return any(
        _THUMBNAIL.fullmatch(name) or (name.startswith(ours) and not is_media(name)) for name in inside
    )


def _list_tree(tree: Tree, layout: str | None, pattern: str | None) -> Listing:
    known = [] if layout or pattern else recognised_layouts(tree)
    if len(known) > 1:
        raise InputError(
            f"{tree.url} holds several data sets: {', '.join(known)}. Name one with --layout, or give "
            "each folder as a --source."
            + " For CASME II, SAMM and SMIC together, use --layout megc."
            * ("samm" in known)
        )
    if not (layout or pattern or known):
        documents = elan.documents(tree)
        if not (documents and tree.tiers) and (sheet := _label_sheet(tree, exports=not documents)):
            listing = _list_annotations(tree.locate(sheet), tree.tiers)
            note = f"Took the sources from {sheet}. To read the folders instead, pass --layout folder."
            return replace(listing, notes=(note, *listing.notes))
        known = ["elan"] * bool(documents)
    name = layout or next(iter(known), "folder")
    listing = list_by_pattern(tree, pattern) if pattern else layout_named(name)(tree)
    notes = [f"Recognised the {name} layout. To read it as plain folders, pass --layout folder."] * len(known)
    return replace(listing, notes=(*notes, *listing.notes, *_unused(tree, listing, name, pattern)))


def _unused(tree: Tree, listing: Listing, layout: str, pattern: str | None) -> Iterator[str]:
    """Notes on the files that gave no source."""
    prefix = f"{tree.url}/"
    used = {source.media.url.removeprefix(prefix) for source in listing.sources}
    others = [
        entry.path
        for entry in tree.files
        if entry.path not in used and (posixpath.dirname(entry.path) or tree.url) not in used
    ]
    yield from passed_over(filter(is_media, others), f"media files that the {layout} layout doesn't use")
    strays = [
        path
        for path in others
        if not is_media(path)
        and (layout == "folder" or not (is_table(path) or suffix_of(path) in _SIDE_FILES))
    ]
    yield from passed_over(strays, "files that are no videos or images")
    tables = [path for path in strays if is_table(path) and "/" not in path and not path.endswith(".txt")]
    if tables and not pattern:
        yield f"To take labels from {tables[0]}, give that file as the source, not its folder."


def _label_sheet(tree: Tree, *, exports: bool) -> str | None:
    """A table of labels outranks folder names, which may be days or cameras and would hide the subjects.

    With `exports`, so do ELAN's text exports.
    """
    sheets = []
    for path in (entry.path for entry in tree.files if "/" not in entry.path and is_table(entry.path)):
        with suppress(InputError):  # A file that can't be opened as a table is a stray, and is named as one.
            grids = read_grids(tree.locate(path))
            is_elan = elan_text.recognises(grids)
            sheets += [path] * (exports if is_elan else lists_labels(grids) or boris.recognises(grids))
    if len(sheets) > 1:
        raise InputError(
            f"{tree.url} holds several tables of labels: {', '.join(sheets[:5])}. Give each that you want "
            "as a --source, or pass --layout folder to read the folders."
        )
    return next(iter(sheets), None)


def _moves(media: Media) -> bool:
    """Whether an image is an animated WebP or PNG. A folder of those holds clips, as one of GIFs does."""
    if media.kind != "image" or not media.size or suffix_of(media.url) not in (".webp", ".png"):
        return False
    with suppress(OSError):  # Extraction rejects it, with the reason.
        head = storage.read(media.url, 0, min(media.size, 4096))
        animated_webp = head[12:16] == b"VP8X" and any(flags & 2 for flags in head[20:21])
        return animated_webp or b"acTL" in head.partition(b"IDAT")[0]
    return False
