"""DFEW's single-labelled clips in seven classes. Its five test lists are the folds."""

from collections.abc import Iterator

from pipelines.sources.clip_lists import ListedClip, fold_lists, listed_clips
from pipelines.sources.source import Listing
from pipelines.sources.tree import Tree
from schemas.names import tidy_name
from schemas.tables.reading import read_table

_EMOTIONS = ("happiness", "sadness", "neutral", "anger", "surprise", "disgust", "fear")
_LIST = r"(?:test[ _]?\(single-labell?ed\)|EmoLabel_DataSplit/test)/set_{}\.csv"
_COLUMNS = {"video_name": (), "label": ()}


def recognises(tree: Tree) -> bool:
    return bool(tree.matching(_LIST.format("[1-5]")))


def find(tree: Tree) -> Listing:
    return listed_clips(tree, "[0-9]+", _clips(tree), "dfew")


def _clips(tree: Tree) -> Iterator[ListedClip]:
    codes = {str(code): label for code, label in enumerate(_EMOTIONS, 1)}
    for fold, url in fold_lists(tree, _LIST, "EmoLabel_DataSplit/test(single-labeled)/set_{}.csv"):
        for row in read_table(url, _COLUMNS, tuple(_COLUMNS)).rows:
            if (code := tidy_name(row.required("label"))) not in codes:
                raise row.error(f"label is {code!r}, and DFEW's codes are 1 to 7. Use the published list.")
            yield ListedClip(row, row.required("video_name"), codes[code], fold)
