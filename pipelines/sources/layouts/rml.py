"""RML, labelled by the first two letters of each name, leaving one speaker out."""

from pipelines.sources.source import Listing, Source
from pipelines.sources.tree import Tree

_EMOTIONS = {
    "an": "anger",
    "di": "disgust",
    "fe": "fear",
    "ha": "happiness",
    "sa": "sadness",
    "su": "surprise",
}
_NAME = rf"(?P<speaker>s[0-9]+)/(?:[^/]+/)*(?P<emotion>{'|'.join(_EMOTIONS)})"


def recognises(tree: Tree) -> bool:
    return 0 < len(tree.matching(rf"{_NAME}[0-9]+\.avi", tree.videos)) == len(tree.videos)


def find(tree: Tree) -> Listing:
    sources = (
        Source(
            entry.path, tree.media(entry), label=_EMOTIONS[match["emotion"].lower()], subject=match["speaker"]
        )
        for entry, match in tree.matching(rf"{_NAME}[^/]*", tree.videos)
    )
    return Listing(tuple(sources), "clip", "loso", published="rml")
