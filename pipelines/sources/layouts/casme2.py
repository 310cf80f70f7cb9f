"""CASME II in MEGC2019's three classes: 145 clips, leaving one subject out."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from pipelines.sources.published import coded_clips, frame_folders
from pipelines.sources.source import Listing
from pipelines.sources.tree import Tree

_SHEET = r"CASME[^/]*coding[^/]*\.(?:xlsx?|csv)"
_CLIP = r"sub0*([0-9]+)/(EP[^/]+)"
_CLASSES = {"happiness": "positive", "surprise": "surprise", "disgust": "negative", "repression": "negative"}
_DROPPED_BY_MEGC = {("4", "ep12_01f"), ("5", "ep09_05f")}
"""The first has no apex, and the second has it at the onset."""


def recognises(tree: Tree) -> bool:
    return bool(frame_folders(tree, _CLIP) and tree.matching(_SHEET))


def find(tree: Tree) -> Listing:
    return with_classes(tree, _CLASSES, _DROPPED_BY_MEGC)


def with_classes(
    tree: Tree, classes: Mapping[str, str], dropped: Collection[tuple[str, ...]] = ()
) -> Listing:
    folders = frame_folders(tree, _CLIP)
    sheet = tree.annotation(_SHEET, "CASME2-coding-20140508.xlsx")
    listing = coded_clips("casme2", tree, sheet, folders, classes)
    unwanted = {folders.get(clip) for clip in dropped}
    return replace(listing, sources=tuple(item for item in listing.sources if item.name not in unwanted))
