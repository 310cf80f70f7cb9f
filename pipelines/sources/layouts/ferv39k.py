"""FERV39k in seven classes, with its official split of all scenes. The scene is a column, not a subject."""

from pipelines.sources.clip_lists import ListedClip, listed_clips, name_and_label_lines
from pipelines.sources.source import Listing
from pipelines.sources.table import own_columns
from pipelines.sources.tree import Tree, path_ending
from schemas.names import emotion_name

_CLASSES = {
    word: emotion_name(word) for word in ("angry", "disgust", "fear", "happy", "neutral", "sad", "surprise")
}
_CLIP = rf"[^/]+/(?:{'|'.join(_CLASSES)})/[0-9]+"


def recognises(tree: Tree) -> bool:
    """Also without the lists, since plain folders would make subjects of the scenes."""
    crops = path_ending(rf"2_ClipsforFaceCrop[^/]*/{_CLIP}").search
    whole_scenes = (tree.locate(folder) for folder in tree.image_folders if folder.count("/") > 1)
    return bool(tree.matching(r"All_scenes/test_All\.csv")) or any(map(crops, whole_scenes))


def find(tree: Tree) -> Listing:
    clips = (
        ListedClip(row, clip, label, split=split, extras=own_columns(("scene", clip.partition("/")[0])))
        for split in ("train", "test")
        for url in [tree.annotation(rf"{split}_All\.csv", f"4_setups/All_scenes/{split}_All.csv")]
        for row, clip, label in name_and_label_lines(url, _CLASSES)
    )
    return listed_clips(tree, _CLIP, clips, "ferv39k")
