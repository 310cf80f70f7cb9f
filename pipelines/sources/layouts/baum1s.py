"""BAUM-1s in the six basic emotions, in five folds."""

import posixpath
from collections.abc import Collection, Iterator

from pipelines.sources.source import Listing, Source
from pipelines.sources.tree import Tree
from schemas.errors import InputError
from schemas.names import EMOTIONS, canonical_subject, tidy_name
from schemas.tables.grids import read_grids
from schemas.tables.reading import Row

CLASSES = (
    *("anger", "boredom", "bothered", "concentrating", "contempt", "disgust", "fear"),
    *("happiness", "neutral", "sadness", "surprise", "thinking", "unsure"),
)
"""In the order of their codes, from 1."""

_SHEET = r"Annotations?_BAUM-?1s[^/]*\.(?:xlsx?|csv)"
_CLIP = r"(?P<clip>S[0-9]+_[0-9]+)\.\w+"
_SUBJECT_COLUMN, _CLIP_COLUMN, _CODE_COLUMN = 1, 3, 5


def recognises(tree: Tree) -> bool:
    return bool(tree.matching(_CLIP, tree.videos) and tree.matching(_SHEET))


def find(tree: Tree) -> Listing:
    return with_classes(tree, set(EMOTIONS) - {"neutral"})


def with_classes(tree: Tree, classes: Collection[str]) -> Listing:
    # The acted half, BAUM-1a, uses the same clip names for other clips.
    videos = {
        canonical_subject(match["clip"]): entry
        for entry, match in tree.matching(_CLIP, tree.videos)
        if "baum1a" not in entry.path.lower().replace("-", "")
    }
    sources: dict[str, Source] = {}
    absent = []
    for row, subject, clip, label in _annotations(tree.annotation(_SHEET, "Annotations_BAUM1s.xlsx")):
        entry = videos.get(canonical_subject(posixpath.splitext(clip)[0]))
        if entry is None:
            absent += [f"{clip} in row {row.number}"] * (label in classes)
            continue
        source = Source(entry.path, tree.media(entry), label=label, subject=subject or clip.partition("_")[0])
        if sources.setdefault(entry.path, source).label != label:
            raise row.error(f"{clip} has another code in a row above. Delete one of the two rows.")
    notes = [f"{len(absent)} annotated clips have no video, the first being {first}." for first in absent[:1]]
    kept = tuple(item for item in sources.values() if item.label in classes)
    return Listing(kept, "clip", 5, tuple(notes), published="baum1s")


def _annotations(url: str) -> Iterator[tuple[Row, str, str, str]]:
    """The columns are taken by position, as their names differ between copies."""
    grid = max(read_grids(url), key=lambda grid: sum(len(cells) > _CODE_COLUMN for cells in grid.head))
    codes = {str(code): label for code, label in enumerate(CLASSES, 1)}
    begun = False
    for number, cells in enumerate((*grid.head, *grid.rest), 1):
        row, code = Row(url, number, {}), tidy_name("".join(cells[_CODE_COLUMN : _CODE_COLUMN + 1]))
        if code in codes:
            begun = True
            yield row, cells[_SUBJECT_COLUMN], cells[_CLIP_COLUMN], codes[code]
        elif code and (begun or code.isdecimal()):
            raise row.error(f"the sixth column holds {code!r}, and BAUM-1s has the codes 1 to 13.")
    if not begun:
        raise InputError(
            f"{url} has no emotion codes in its sixth column. Use the sheet as it was published."
        )
