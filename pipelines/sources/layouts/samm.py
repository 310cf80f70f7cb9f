"""SAMM in MEGC2019's three classes: 133 clips, leaving one subject out."""

from pipelines.sources.published import coded_clips, frame_folders
from pipelines.sources.source import Listing
from pipelines.sources.tree import Tree

_SHEET = r"SAMM[^/]*Micro[^/]*\.(?:xlsx?|csv)"
_CLIP = r"0*([0-9]+)/([0-9]+_[0-9]+_[0-9]+)"
_CLASSES = {
    "happiness": "positive",
    "surprise": "surprise",
    **dict.fromkeys(("anger", "contempt", "disgust", "fear", "sadness"), "negative"),
}


def recognises(tree: Tree) -> bool:
    return bool(frame_folders(tree, _CLIP) and tree.matching(_SHEET))


def find(tree: Tree) -> Listing:
    sheet = tree.annotation(_SHEET, "SAMM_Micro_FACS_Codes_v2.xlsx")
    return coded_clips("samm", tree, sheet, frame_folders(tree, _CLIP), _CLASSES)
