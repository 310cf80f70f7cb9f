"""CREMA-D, labelled by its file names, in the five published folds."""

import posixpath

from pipelines.sources.published import with_published_folds
from pipelines.sources.source import Listing, Source
from pipelines.sources.tree import Tree

_EMOTIONS = {
    "ANG": "anger",
    "DIS": "disgust",
    "FEA": "fear",
    "HAP": "happiness",
    "NEU": "neutral",
    "SAD": "sadness",
}
_CLIP = (
    r"(?P<actor>1[0-9]{3})_(?P<sentence>[A-Z]{3})_"
    rf"(?P<emotion>{'|'.join(_EMOTIONS)})_(?P<level>[A-Z]+)\.\w+"
)


def recognises(tree: Tree) -> bool:
    # Clips that someone has sorted into folders may carry that person's labels.
    folders = {posixpath.dirname(entry.path) for entry in tree.videos}
    return len(folders) == 1 and len(tree.matching(_CLIP, tree.videos)) == len(tree.videos)


def find(tree: Tree) -> Listing:
    return with_published_folds(
        "cremad",
        [
            Source(
                entry.path,
                tree.media(entry),
                label=_EMOTIONS[match["emotion"].upper()],
                subject=match["actor"],
                fold=min((int(match["actor"]) - 1001) // 18, 4),
                extras={"sentence": match["sentence"], "level": match["level"]},
            )
            for entry, match in tree.matching(_CLIP, tree.videos)
        ],
    )
