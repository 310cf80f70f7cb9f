"""MAFW's single-labelled clips in eleven classes. Its five test lists are the folds."""

from pipelines.sources.clip_lists import ListedClip, fold_lists, listed_clips, name_and_label_lines
from pipelines.sources.source import Listing
from pipelines.sources.tree import Tree
from schemas.names import EMOTIONS

_CLASSES = {name: name for name in (*EMOTIONS, "contempt", "anxiety", "helplessness", "disappointment")}
_LIST = r"single/no_caption/set_{}/test\.txt"


def recognises(tree: Tree) -> bool:
    return bool(tree.matching(_LIST.format("[1-5]")))


def find(tree: Tree) -> Listing:
    clips = (
        ListedClip(*line, fold=fold)
        for fold, url in fold_lists(tree, _LIST, "single/no_caption/set_{}/test.txt")
        for line in name_and_label_lines(url, _CLASSES)
    )
    return listed_clips(tree, "[0-9]+", clips, "mafw")
