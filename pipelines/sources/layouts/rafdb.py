"""RAF-DB's seven basic classes, with its official split. The aligned images are used where present."""

from pipelines.sources.source import Listing, Source
from pipelines.sources.tree import Tree
from schemas.names import split_named
from schemas.tables.grids import read_lines
from schemas.tables.reading import Row

_EMOTIONS = ("surprise", "fear", "disgust", "happiness", "sadness", "anger", "neutral")
_LIST = r"list_par?tition_label\.txt"
_IMAGE = r"(?P<name>(?P<split>train|test)_[0-9]+)(?P<aligned>_aligned)?\.\w+"


def recognises(tree: Tree) -> bool:
    return bool(tree.matching(_LIST))


def find(tree: Tree) -> Listing:
    # The compound half has its own images and codes under the same names.
    tree = Tree(tree.url, tuple(entry for entry in tree.files if "compound/" not in entry.path.lower()))
    labels = _labels(tree.annotation(_LIST, "EmoLabel/list_patition_label.txt"))
    images = tree.matching(_IMAGE, tree.images)
    aligned = any(match["aligned"] for _, match in images)
    sources = {
        name: Source(
            entry.path,
            tree.media(entry),
            cropped=aligned,
            label=labels[name],
            split=split_named(match["split"]),
        )
        for entry, match in images
        if bool(match["aligned"]) == aligned and (name := match["name"].lower()) in labels
    }
    absent = sorted(labels.keys() - sources.keys())
    notes = [f"{len(absent):,} listed images are missing, such as {name}." for name in absent[:1]]
    return Listing(tuple(sources.values()), "still", notes=tuple(notes), published="rafdb")


def _labels(url: str) -> dict[str, str]:
    codes = {str(code): label for code, label in enumerate(_EMOTIONS, 1)}
    labels = {}
    for number, line in enumerate(read_lines(url), 1):
        match line.split():
            case [name, code] if code in codes:
                labels[name.lower().partition(".")[0].removesuffix("_aligned")] = codes[code]
            case [_, *_]:
                raise Row(url, number, {}).error(
                    f"{line!r} is not a name and a code from 1 to 7. Use the list of RAF-DB's basic half."
                )
    return labels
