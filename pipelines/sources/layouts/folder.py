"""`<label>/<file>`, `<subject>/<label>/<file>` or loose files, with or without split folders."""

import posixpath
import re
from collections.abc import Collection, Sequence

from pipelines.sources.source import Listing, Media, Source
from pipelines.sources.tree import Tree, frames_media
from schemas.names import is_emotion, split_named

_Folders = tuple[str, ...]
_CLIP_NUMBER = re.compile(r"[0-9]{4,}")


def find(tree: Tree) -> Listing:
    media = media_by_name(tree)
    parents = {posixpath.dirname(name) for name in media}
    wrappers = _wrappers({tuple(parent.split("/")) if parent else () for parent in parents}, tree)
    below = {parent: parent.split("/")[wrappers:] if parent else [] for parent in parents}
    levels = _split_levels(below.values())
    folders, splits = {}, {}
    for parent, parts in below.items():
        named = [split_named(part) if level in levels else None for level, part in enumerate(parts)]
        splits[parent] = next(filter(None, named), None)
        folders[parent] = tuple(part for part, split in zip(parts, named, strict=True) if not split)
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


def _split_levels(parents: Collection[Sequence[str]]) -> set[int]:
    """The depths at which folders name splits. Beside other names, Dev, Val and test are people or pilots."""
    names: dict[int, set[str]] = {}
    for parts in parents:
        for level, part in enumerate(parts):
            names.setdefault(level, set()).add(part.lower())
    levels = set()
    for level, found in names.items():
        splits = set(map(split_named, found))
        only_splits = None not in splits and found not in ({"dev"}, {"dev", "val"})
        if only_splits or splits >= {"train", "test"} or splits >= {"train", "validation"}:
            levels.add(level)
    return levels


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
    if not emotions_first and all(_CLIP_NUMBER.fullmatch(parts[-1]) for parts in parents):
        return (), (
            "The folders are numbered as clips or people are, so no labels were read. For folders of frames, "
            "pass --profile clip. If they are classes or subjects, give a --pattern such as '{label}/*'."
        )
    if depths == {2}:
        roles = ("label", "subject") if emotions_first else ("subject", "label")
        return roles, f"Read the folders as <{roles[0]}>/<{roles[1]}>/. Use --pattern for another meaning."
    if depths == {1} or emotions_first:
        return ("label",), "Read the folders as <label>/. If names hold the subject, give a --pattern."
    return (), (
        "The folders are neither <label>/ nor <subject>/<label>/, so no labels or subjects were read. "
        "Describe them with a pattern, such as --pattern '{subject}/*/{label}/*'."
    )
