"""Data sets that are lists of clips with labels, over one of several editions of videos or frame folders."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from pipelines.sources.source import Listing, Source
from pipelines.sources.tree import Tree, path_ending
from schemas.errors import InputError
from schemas.names import canonical_subject
from schemas.tables.grids import read_lines
from schemas.tables.reading import Row

_CROPS = re.compile(r"224|256|crop|face|align", re.IGNORECASE)
_PART = re.compile(r"/?part[ _-]?[0-9]+\Z", re.IGNORECASE)
_FOLDS = 5


@dataclass(frozen=True, slots=True)
class ListedClip:
    row: Row
    clip: str
    label: str
    fold: int | None = None
    split: str | None = None
    extras: dict[str, str] = field(default_factory=dict)


def listed_clips(tree: Tree, pattern: str, clips: Iterable[ListedClip], published: str) -> Listing:
    """`pattern` fits the end of a clip's path without its suffix, as the lists spell it but for padding."""
    wanted: dict[str, ListedClip] = {}
    for item in clips:
        first = wanted.setdefault(canonical_subject(item.clip), item)
        if (first.label, first.fold, first.split) != (item.label, item.fold, item.split):
            raise item.row.error(
                f"{item.clip} is also in {first.row.table}, row {first.row.number}. Use the published lists."
            )
    editions = _editions(tree, pattern)
    if not editions:
        return Listing(())
    # The crops show the person whom the label is about, and papers use them. The 16f edition is resampled.
    folder, found = max(
        editions.items(),
        key=lambda item: (len(wanted.keys() & item[1]), "16f" not in item[0], bool(_CROPS.search(item[0]))),
    )
    cropped, videos = bool(_CROPS.search(folder)), {entry.path: entry for entry in tree.videos}
    sources = []
    for key, item in wanted.items():
        if path := found.get(key):
            media = tree.media(videos[path]) if path in videos else tree.frames(path)
            source = Source(path, media, cropped=cropped, label=item.label, extras=item.extras)
            sources.append(replace(source, fold=item.fold, split=item.split))
    absent = [item.clip for key, item in wanted.items() if key not in found]
    notes = [f"Took the clips from {folder or '.'}, as {'face crops' if cropped else 'whole frames'}."]
    notes += [f"{len(absent):,} listed clips are missing, such as {clip}." for clip in absent[:1]]
    return Listing(tuple(sources), "clip", notes=tuple(notes), published=published)


def fold_lists(tree: Tree, pattern: str, usual_name: str) -> Iterator[tuple[int, str]]:
    """Each fold from 0, with the URL of its test list. `{}` stands for its number from 1."""
    for number in range(1, _FOLDS + 1):
        yield number - 1, tree.annotation(pattern.format(number), usual_name.format(number))


def name_and_label_lines(url: str, labels: Mapping[str, str]) -> Iterator[tuple[Row, str, str]]:
    """Lines of a clip, a space and one of `labels` in any case. The clip comes without its suffix."""
    found = False
    for number, line in enumerate(read_lines(url), 1):
        row, words = Row(url, number, {}), line.replace(",", " ").replace('"', "").split()
        if len(words) == 2 and words[1].lower() in labels:
            found = True
            yield row, posixpath.splitext(words[0].replace("\\", "/"))[0], labels[words[1].lower()]
        elif words and (found or any(map(str.isdecimal, line))):  # Some copies have a header.
            raise row.error(
                f"{line[:60]!r} is not a clip and one of {', '.join(labels)}. Use the published list."
            )
    if not found:
        raise InputError(f"{url} lists no clips. Download it again.")


def _editions(tree: Tree, pattern: str) -> dict[str, dict[str, str]]:
    """The paths of videos or frame folders by their clip, for each folder that holds such clips."""
    editions: dict[str, dict[str, str]] = {}
    search = path_ending(f"({pattern})").search
    paths = [(entry.path, entry.path.rpartition(".")[0]) for entry in tree.videos]
    for path, stem in (*((folder, folder) for folder in tree.image_folders), *paths):
        if match := search(stem):
            editions.setdefault(_PART.sub("", stem[: match.start()]), {})[canonical_subject(match[1])] = path
    return editions
