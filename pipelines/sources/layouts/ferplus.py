"""FER+: FER2013's images with ten people's votes on each, in the official split.

Each of the eight emotions is a column that holds its votes as published. The label is the published majority
rule's, or none. Images that most voters called unknown or not a face are left out.
"""

from collections.abc import Mapping

from pipelines.sources.layouts import fer2013
from pipelines.sources.source import Listing, Source
from pipelines.sources.tree import Tree
from schemas.errors import InputError
from schemas.tables.reading import Row, read_table

EMOTIONS = ("neutral", "happiness", "surprise", "sadness", "anger", "disgust", "fear", "contempt")
_NO_EMOTION = ("unknown", "nf")
VOTES = r"fer2013new[^/]*\.csv"
_COLUMNS = ("usage", *EMOTIONS, *_NO_EMOTION)


def recognises(tree: Tree) -> bool:
    return bool(tree.matching(VOTES) and tree.matching(fer2013.TABLE))


def find(tree: Tree) -> Listing:
    votes_url = tree.annotation(VOTES, "fer2013new.csv")
    images_url = tree.annotation(fer2013.TABLE, "fer2013.csv, whose rows FER+'s votes refer to")
    ballots = read_table(votes_url, dict.fromkeys(_COLUMNS, ()), _COLUMNS).rows
    images = read_table(images_url, {"pixels": (), "usage": ()}, ("pixels", "usage")).rows
    if len(ballots) != len(images):
        raise InputError(
            f"{votes_url} has {len(ballots):,} rows and {images_url} has {len(images):,}. They are matched "
            "row for row: use both as they were published."
        )
    sources, unclear, empty = [], 0, 0
    for place, (ballot, image) in enumerate(zip(ballots, images, strict=True)):
        if ballot.split("usage") != image.split("usage"):
            raise ballot.error(f"Usage differs from that of {images_url}. Use both files in their own order.")
        votes = _votes(ballot)
        if max(votes[name] for name in _NO_EMOTION) > max(votes[name] for name in EMOTIONS):
            unclear += 1
        elif not image.cells["pixels"]:
            empty += 1
        else:
            sources.append(
                Source(
                    *fer2013.row_image(image, place),
                    cropped=True,
                    label=majority(votes),
                    split=ballot.split("usage"),
                    extras={name: ballot.cells[name] for name in EMOTIONS},
                )
            )
    undecided = sum(source.label is None for source in sources)
    counts = {
        "images are left out because their top vote is unknown or not a face": unclear,
        "rows are left out because they hold no pixels": empty,
        "images have no majority, so they have votes and no label": undecided,
    }
    notes = tuple(f"{count:,} {what}." for what, count in counts.items() if count)
    return Listing(tuple(sources), "still", notes=notes, published="fer2013")


def majority(votes: Mapping[str, int]) -> str | None:
    """The published rule: drop single votes, then take the emotion with more than half of those left."""
    kept = {name: count for name, count in votes.items() if count > 1}
    return next((name for name in EMOTIONS if 2 * kept.get(name, 0) > sum(kept.values())), None)


def _votes(row: Row) -> dict[str, int]:
    votes = {name: row.required(name) for name in (*EMOTIONS, *_NO_EMOTION)}
    if wrong := next((name for name, count in votes.items() if not count.isdecimal()), None):
        raise row.error(f"{wrong} is {votes[wrong]!r}, not a count of votes. Download the file again.")
    return {name: int(count) for name, count in votes.items()}
