"""`<label>/<file>`, `<subject>/<label>/<file>` or loose files, with or without split folders."""

import posixpath
from collections.abc import Collection

from pipelines.sources.source import Listing, Media, Source
from pipelines.sources.tree import Tree, frames_media
from schemas.names import is_emotion, split_named

_Folders = tuple[str, ...]


def find(tree: Tree) -> Listing:
    media = media_by_name(tree)
    parents = {posixpath.dirname(name) for name in media}
    wrappers = _wrappers({tuple(parent.split("/")) if parent else () for parent in parents}, tree)
    folders, splits = {}, {}
    for parent in parents:
        parts = parent.split("/")[wrappers:] if parent else []
        splits[parent] = next(filter(None, map(split_named, parts)), None)
        folders[parent] = tuple(part for part in parts if not split_named(part))
    roles, note = _roles([parts for parts in folders.values() if parts])
    sources = []
    for name, item in media.items():
        parent = posixpath.dirname(name)
        known = dict(zip(roles, folders[parent], strict=False))
        sources.append(
            Source(name, item, label=known.get("label"), subject=known.get("subject"), split=splits[parent])
        )
    return Listing(tuple(sources), notes=(note,) if note else ())


def media_by_name(tree: Tree) -> dict[str, Media]:
    """Every video and image. Under a profile for clips, a folder of numbered images is one clip."""
    media = {entry.path: tree.media(entry) for entry in tree.videos}
    for folder, entries in tree.image_folders.items():
        moving = tree.profile not in (None, "still") and len(entries) > 1
        if (
            moving
            and not is_emotion(posixpath.basename(folder))
            and (clip := frames_media(tree.locate(folder), entries))
        ):
            media[folder or posixpath.basename(tree.url)] = clip
        else:
            media.update((entry.path, tree.media(entry)) for entry in entries)
    return media


def _wrappers(parents: Collection[_Folders], tree: Tree) -> int:
    """How many leading folders only wrap the rest, as an unpacked archive's do."""
    count, outer = 0, posixpath.basename(tree.url)
    while len(names := {parts[count : count + 1] for parts in parents}) == 1 and (first := names.pop()):
        below = [parts[count + 1 :] for parts in parents]
        deep = all(len(parts) > 1 or (parts and split_named(parts[0])) for parts in below)
        if split_named(first[0]) or is_emotion(first[0]) or not (deep or (first[0] == outer and all(below))):
            break
        count, outer = count + 1, first[0]
    return count


def _roles(parents: Collection[_Folders]) -> tuple[tuple[str, ...], str | None]:
    """What each level of folders names, and what to tell the user of it."""
    depths = {len(parts) for parts in parents}
    emotions_first = all(is_emotion(parts[0]) for parts in parents)
    if not depths:
        return (), None
    if depths == {2} and not emotions_first:
        return (
            "subject",
            "label",
        ), "Read the folders as <subject>/<label>/. Use --pattern for another meaning."
    if depths == {2}:
        return (
            "label",
            "subject",
        ), "Read the folders as <label>/<subject>/. Use --pattern for another meaning."
    if depths == {1} or emotions_first:
        return ("label",), "Read the folders as <label>/. If names hold the subject, give a --pattern."
    return (), (
        "The folders are neither <label>/ nor <subject>/<label>/, so no labels or subjects were read. "
        "Describe them with a pattern, such as --pattern '{subject}/*/{label}/*'."
    )
