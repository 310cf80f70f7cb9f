"""Read an ELAN document (.eaf): its linked media, and its annotations with their times."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from schemas.errors import InputError
from schemas.tables.grids import read_bytes

_Interval = tuple[float, float]


@dataclass(frozen=True, slots=True)
class LinkedMedia:
    links: tuple[str, ...]
    """The spellings of its path."""
    origin: float = 0
    """The media's own time, in seconds, at the document's time 0."""


@dataclass(frozen=True, slots=True)
class Annotation:
    tier: str
    participant: str | None
    start: float
    """In seconds of the document's time."""
    end: float
    text: str
    place: str
    """For messages."""
    estimated: bool = False
    """It has no times of its own, and takes an equal share of its parent's, as ELAN shows it."""


@dataclass(frozen=True, slots=True)
class Document:
    url: str
    media: Sequence[LinkedMedia]
    annotations: Sequence[Annotation]


def read_eaf(url: str) -> Document:
    try:
        root = ElementTree.fromstring(read_bytes(url))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{url} is not well-formed XML ({error}). Save it again from ELAN.") from error
    header = root.find("HEADER")
    if root.tag != "ANNOTATION_DOCUMENT" or header is None:
        raise InputError(f"{url} is not an ELAN document. Give an .eaf file that ELAN saved.")
    if header.get("TIME_UNITS", "milliseconds") != "milliseconds":
        raise InputError(f"{url} counts time in {header.get('TIME_UNITS')}. Save it again from ELAN.")
    try:
        media = [
            linked_media(item.get("RELATIVE_MEDIA_URL"), item.get("MEDIA_URL"), ms=item.get("TIME_ORIGIN"))
            for item in header.iter("MEDIA_DESCRIPTOR")
        ]
        return Document(url, media, list(_annotations(root)))
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{url} has a missing or bad time or reference ({error}). Open it in ELAN and save it again."
        ) from error


def linked_media(*urls: str | None, ms: str | None = None) -> LinkedMedia:
    """From ELAN's `file:` URLs, which it escapes only sometimes, and its offset in milliseconds."""
    paths = [url.removeprefix("file:").removeprefix("//") for url in urls if url]
    paths = [path[1:] if path[:1] + path[2:3] == "/:" else path for path in paths]  # /C:/Users/...
    return LinkedMedia(tuple(dict.fromkeys((*paths, *map(unquote, paths)))), int(ms or 0) / 1000)


def _annotations(root: Element) -> Iterator[Annotation]:
    slots = {
        slot.attrib["TIME_SLOT_ID"]: int(value) / 1000
        for slot in root.iter("TIME_SLOT")
        if (value := slot.get("TIME_VALUE")) is not None
    }
    aligned = set(slots)
    intervals: dict[str, _Interval] = {}
    estimated: set[str] = set()
    participants: dict[str | None, str | None] = {}
    for tier in _parents_first(root.findall("TIER")):
        name = tier.attrib["TIER_ID"]
        participants[name] = tier.get("PARTICIPANT", "").strip() or participants.get(tier.get("PARENT_REF"))
        timed = {
            item.attrib["ANNOTATION_ID"]: (item.attrib["TIME_SLOT_REF1"], item.attrib["TIME_SLOT_REF2"])
            for item in tier.iter("ALIGNABLE_ANNOTATION")
        }
        _place_unaligned(dict(timed.values()), slots)
        intervals |= {key: (slots[first], slots[last]) for key, (first, last) in timed.items()}
        estimated |= {key for key, ends in timed.items() if not aligned.issuperset(ends)}
        for parent, keys in _children(tier).items():
            times = _divided(*intervals[parent], len(keys))
            intervals |= dict(zip(keys, itertools.pairwise(times), strict=True))
            estimated.update(keys if len(keys) > 1 or parent in estimated else ())
        for item in tier.iterfind("ANNOTATION/*"):
            key = item.attrib["ANNOTATION_ID"]
            start, end = intervals[key]
            text, place = item.findtext("ANNOTATION_VALUE", ""), f"tier {name} at {start:g} s"
            yield Annotation(name, participants[name], start, end, text, place, key in estimated)


def _parents_first(tiers: Sequence[Element]) -> Iterator[Element]:
    waiting = {tier.attrib["TIER_ID"]: tier for tier in tiers}
    while waiting:
        if not (ready := [name for name, tier in waiting.items() if tier.get("PARENT_REF") not in waiting]):
            raise ValueError("tiers are each other's parents")
        yield from map(waiting.pop, ready)


def _place_unaligned(following: Mapping[str, str], slots: dict[str, float]) -> None:
    """Spread each run of time slots that have no time evenly between its neighbours on the tier."""
    for first in [slot for slot in following if slot in slots]:
        run = [first, following[first]]
        while run[-1] not in slots and len(run) <= len(following):
            run.append(following[run[-1]])
        slots.update(zip(run[1:-1], _divided(slots[first], slots[run[-1]], len(run) - 1)[1:], strict=False))


def _children(tier: Element) -> dict[str, list[str]]:
    """The annotations of a dependent tier, in order, by the annotation that they refer to."""
    chains: dict[str, dict[str | None, str]] = {}
    for item in tier.iter("REF_ANNOTATION"):
        chain = chains.setdefault(item.attrib["ANNOTATION_REF"], {})
        chain[item.get("PREVIOUS_ANNOTATION")] = item.attrib["ANNOTATION_ID"]
    children = {}
    for parent, chain in chains.items():
        children[parent] = keys = [chain.pop(None)]
        while chain:
            keys.append(chain.pop(keys[-1]))
    return children


def _divided(start: float, end: float, count: int) -> list[float]:
    return [start + (end - start) * step / count for step in range(count + 1)]
