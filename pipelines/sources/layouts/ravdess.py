"""RAVDESS, labelled by its file names, in the six published folds."""

import posixpath

from pipelines.sources.published import with_published_folds
from pipelines.sources.source import Listing, Source
from pipelines.sources.tree import Tree

_EMOTIONS = ("neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise")
_CLIP = (
    r"(?P<modality>0[12])-(?P<performance>(?P<channel>0[12])-0(?P<emotion>[1-8])-(?P<intensity>0[12])"
    r"-[0-9]{2}-[0-9]{2}-(?P<actor>[0-9]{2}))[^/]*"
)


def recognises(tree: Tree) -> bool:
    folders = {posixpath.basename(posixpath.dirname(entry.path)).lower() for entry in tree.videos}
    as_published = len(folders) == 1 or all(folder.startswith("actor") for folder in folders)
    return as_published and 0 < len(tree.matching(_CLIP, tree.videos)) == len(tree.videos)


def find(tree: Tree) -> Listing:
    # 01 is a performance with its sound, and 02 the same without. The later entry, 02, is the one kept.
    clips = sorted(tree.matching(_CLIP, tree.videos), key=lambda clip: clip[1]["modality"])
    performances = {
        match["performance"]: Source(
            entry.path,
            tree.media(entry),
            label=_EMOTIONS[int(match["emotion"]) - 1],
            subject=match["actor"],
            fold=(int(match["actor"]) - 1) // 4,
            extras={
                "channel": "speech" if match["channel"] == "01" else "song",
                "intensity": "normal" if match["intensity"] == "01" else "strong",
            },
        )
        for entry, match in clips
    }
    return with_published_folds("ravdess", list(performances.values()))
