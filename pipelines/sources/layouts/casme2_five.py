"""CASME II in its five largest classes: 246 clips, leaving one subject out."""

from pipelines.sources.layouts import casme2
from pipelines.sources.source import Listing
from pipelines.sources.tree import Tree

_CLASSES = ("disgust", "happiness", "others", "repression", "surprise")


def find(tree: Tree) -> Listing:
    return casme2.with_classes(tree, {name: name for name in _CLASSES})
