"""What the layouts of published data sets have in common."""

import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pipelines.sources.source import Listing, Source, Span
from pipelines.sources.tree import Tree, path_ending
from schemas.tables.quantities import Quantities
from schemas.tables.reading import Row, read_table

_CODING = {
    "subject": (),
    "filename": (),
    "onset": ("onset_frame",),
    "apex": ("apex_frame",),
    "offset": ("offset_frame",),
    "emotion": ("estimated_emotion",),
}
_FRAMES = ("onset", "apex", "offset")


def with_published_folds(name: str, sources: Sequence[Source]) -> Listing:
    """The listing of a data set with its own folds. A subset that lies within one of them gets new folds."""
    if len({source.fold for source in sources}) != 1:
        return Listing(tuple(sources), "clip", published=name)
    note = "These actors lie in one published fold, so new folds are made."
    return Listing(tuple(replace(item, fold=None) for item in sources), "clip", notes=(note,), published=name)


def is_cropped(tree: Tree, folder: str) -> bool:
    """CASME II and SMIC call their registered faces reg_img and reg_image."""
    return posixpath.basename(tree.image_folders[folder][0].path).lower().startswith("reg_")


def frame_folders(tree: Tree, pattern: str) -> dict[tuple[str, ...], str]:
    """The folders of frames whose path ends in `pattern`, by its groups in lower case.

    A download may hold each clip several times. This takes the edition with most clips, preferring uncropped.
    """
    editions: dict[str, dict[tuple[str, ...], str]] = {}
    search = path_ending(pattern).search
    for folder in tree.image_folders:
        # The whole URL, since the source may itself be one of the folders that the pattern names.
        if match := search(tree.locate(folder)):
            edition = editions.setdefault(match.string[: match.start()], {})
            edition[tuple(group.lower() for group in match.groups())] = folder
    return max(
        editions.values(),
        key=lambda found: (len(found), not is_cropped(tree, next(iter(found.values())))),
        default={},
    )


def coded_clips(
    name: str, tree: Tree, sheet: str, folders: Mapping[tuple[str, ...], str], classes: Mapping[str, str]
) -> Listing:
    """Micro-expressions at 200 frames a second, from a coding sheet in the form of CASME II's and SAMM's.

    `folders` is keyed by the subject's number without padding, and the clip's name. `classes` gives the
    label of each emotion that is used.
    """
    table = read_table(sheet, _CODING, required=tuple(_CODING))
    numbers = Quantities(table, _FRAMES)
    sources: dict[str, Source] = {}
    absent, unused, stray_apexes = [], Counter[str](), 0
    for row in table.rows:
        subject, emotion = numbers.whole(row, "subject"), row.required("emotion").lower()
        folder = folders.get((str(subject), row.required("filename").lower()))
        if emotion not in classes:
            unused[emotion] += 1
        elif folder is None:
            absent.append(row)
        elif folder in sources:
            raise row.error(f"{folder} has a row above already. Delete one of the two.")
        else:
            media = tree.frames(folder, 200.0)
            span = _span(row, numbers)
            stray_apexes += span.apex is None and row.text("apex") is not None
            sources[folder] = Source(
                folder,
                media,
                span,
                is_cropped(tree, folder),
                classes[emotion],
                str(subject),
                extras={"emotion": emotion, **row.others},
            )
    notes = []
    if unused:
        counts = ", ".join(f"{count} {emotion}" for emotion, count in unused.most_common())
        notes.append(f"This protocol leaves out {counts}.")
    if absent:
        notes.append(
            f"{len(absent)} clips of {posixpath.basename(sheet)} have no folder of frames, the first being "
            f"{absent[0].cells['filename']} in row {absent[0].number}."
        )
    if stray_apexes:
        notes.append(f"{stray_apexes} apexes lie outside their clip, and are taken as unknown.")
    return Listing(tuple(sources.values()), "micro", "loso", tuple(notes), published=name)


def _span(row: Row, numbers: Quantities) -> Span:
    onset, apex, offset = (numbers.whole(row, name) for name in _FRAMES)
    if onset is None or offset is None or offset < onset:
        raise row.error("it needs an onset frame, and an offset frame that is no earlier.")
    return Span(
        onset=onset, apex=apex if apex is not None and onset <= apex <= offset else None, offset=offset
    )
