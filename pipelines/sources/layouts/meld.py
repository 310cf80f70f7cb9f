"""MELD's utterances in seven classes, with its official split, which has the same speakers on every side."""

import re

from pipelines.sources.source import Listing, Source
from pipelines.sources.tree import Tree
from schemas.names import emotion_name, split_named, tidy_name
from schemas.storage import Entry
from schemas.tables.reading import read_table

SHEET = r"(train|dev|test)_sent_emo\.csv"
_CLIP = r"(?P<recut>final_videos_test)?dia0*(?P<dialogue>[0-9]+)_utt0*(?P<utterance>[0-9]+)\.\w+"
_SPLIT = re.compile(r"(?<![a-z])(train|dev|test)(?![a-z])", re.IGNORECASE)
_COLUMNS = dict.fromkeys(("speaker", "emotion", "dialogue_id", "utterance_id"), ())


def recognises(tree: Tree) -> bool:
    return bool(tree.matching(SHEET))


def find(tree: Tree) -> Listing:
    tree.annotation(SHEET, "train_sent_emo.csv, dev_sent_emo.csv or test_sent_emo.csv")
    sheets = {match[1].lower(): tree.locate(entry.path) for entry, match in tree.matching(SHEET)}
    videos, sources, absent = _videos(tree), {}, []
    for part, url in sheets.items():
        for row in read_table(url, _COLUMNS, tuple(_COLUMNS)).rows:
            dialogue, utterance = (tidy_name(row.required(name)) for name in ("dialogue_id", "utterance_id"))
            if (entry := videos.get((part, dialogue, utterance))) is None:
                absent.append(f"dia{dialogue}_utt{utterance} of {part}")
                continue
            if entry.path in sources:
                raise row.error(f"{entry.path} has a row above already. Delete one of the two.")
            emotion = emotion_name(row.required("emotion"))
            # StartTime and EndTime are places in the episode, not in the clip, so they stay text.
            sources[entry.path] = Source(
                entry.path,
                tree.media(entry),
                label="happiness" if emotion == "joy" else emotion,
                subject=row.required("speaker"),
                split=split_named(part),
                extras={"Dialogue_ID": dialogue, "Utterance_ID": utterance, **row.others},
            )
    notes = ["MELD's labels are the speaker's, who is often not the main face of the clip."]
    notes += [f"{len(absent):,} utterances have no clip, such as {name}." for name in absent[:1]]
    return Listing(tuple(sources.values()), "clip", notes=tuple(notes), published="meld", shares_people=True)


def _videos(tree: Tree) -> dict[tuple[str, str, str], Entry]:
    """By split, dialogue and utterance. The names repeat across splits, so the nearest folder tells which.

    Some test utterances come twice. The one named final_videos_test... has the length that the sheet gives.
    """
    videos = {}
    for entry, match in sorted(tree.matching(_CLIP, tree.videos), key=lambda clip: bool(clip[1]["recut"])):
        if parts := _SPLIT.findall(f"{tree.url.rpartition('/')[2]}/{entry.path}"):
            videos[parts[-1].lower(), match["dialogue"], match["utterance"]] = entry
    return videos
