"""SMIC's high-speed clips, labelled by their folders, leaving one subject out."""

from pipelines.sources.published import frame_folders, is_cropped
from pipelines.sources.source import Listing, Source
from pipelines.sources.tree import Tree

# The NIR and VIS cameras filmed the same moments again, at a quarter of the rate.
_CLIP = r"(?<!/NIR/)(?<!/VIS/)s0*([0-9]+)/micro/(negative|positive|surprise)/([^/]+)"


def recognises(tree: Tree) -> bool:
    return bool(frame_folders(tree, _CLIP))


def find(tree: Tree) -> Listing:
    sources = (
        Source(
            folder, tree.frames(folder, 100.0), cropped=is_cropped(tree, folder), label=label, subject=subject
        )
        for (subject, label, _), folder in frame_folders(tree, _CLIP).items()
    )
    return Listing(tuple(sources), "micro", "loso", published="smic")
