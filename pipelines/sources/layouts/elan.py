"""ELAN documents (.eaf) at any depth, with the videos that they link."""

from pipelines.sources.annotations.eaf import read_eaf
from pipelines.sources.annotations.elan import list_documents
from pipelines.sources.source import Listing
from pipelines.sources.tree import Tree
from schemas.tables.grids import suffix_of


def documents(tree: Tree) -> list[str]:
    return [tree.locate(entry.path) for entry in tree.files if suffix_of(entry.path) == ".eaf"]


def find(tree: Tree) -> Listing:
    found = [read_eaf(url) for url in documents(tree)]
    return list_documents(tree.url, found, tree.tiers) if found else Listing(())
