"""BAUM-1s in all its thirteen emotions and mental states, in five folds."""

from pipelines.sources.layouts import baum1s
from pipelines.sources.source import Listing
from pipelines.sources.tree import Tree


def find(tree: Tree) -> Listing:
    return baum1s.with_classes(tree, baum1s.CLASSES)
