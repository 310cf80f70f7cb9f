"""CK+: the sequences that have an emotion, each from neutral to its peak, in ten folds."""

from pipelines.sources.published import frame_folders
from pipelines.sources.source import Listing, Source
from pipelines.sources.tree import Tree
from schemas.errors import InputError
from schemas.tables.grids import read_lines

_EMOTIONS = ("neutral", "anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise")
_SEQUENCE = r"(S[0-9]{3})/([0-9]{3})"
_LABEL = rf"{_SEQUENCE}/[^/]*_emotion\.txt"


def recognises(tree: Tree) -> bool:
    return bool(frame_folders(tree, _SEQUENCE) and tree.matching(_LABEL))


def find(tree: Tree) -> Listing:
    tree.annotation(_LABEL, "Emotion/S005/001/S005_001_00000011_emotion.txt or the like")
    labels = {(match[1].lower(), match[2]): tree.locate(entry.path) for entry, match in tree.matching(_LABEL)}
    sources = (
        Source(folder, tree.frames(folder, 30.0), label=_label(labels[sequence]), subject=sequence[0].upper())
        for sequence, folder in frame_folders(tree, _SEQUENCE).items()
        if sequence in labels
    )
    return Listing(tuple(sources), "clip", 10, published="ckplus")


def _label(url: str) -> str:
    text = "".join(read_lines(url))
    try:
        return {float(code): label for code, label in enumerate(_EMOTIONS)}[float(text)]
    except ValueError, KeyError:
        raise InputError(f"{url} holds {text[:30]!r}, not a code from 0 to 7. Unpack it again.") from None
