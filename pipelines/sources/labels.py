"""A listing's labels and subjects: one spelling each, likely typos, and numbers that are no classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pipelines.sources.source import Listing, Source
from schemas.errors import InputError
from schemas.names import label_spellings, similar_labels, subject_spellings
from schemas.tables.quantities import decimal


def with_one_spelling(sources: Sequence[Source]) -> list[Source]:
    """The same sources, with one spelling for each label and each subject."""
    labels = label_spellings(source.label for source in sources if source.label)
    subjects = subject_spellings(name for item in sources for name in (item.subject, item.subject_b) if name)
    respelt = []
    for source in sources:
        label = labels.get(source.label or "")
        first, second = subjects.get(source.subject or ""), subjects.get(source.subject_b or "")
        same = (label, first, second) == (source.label, source.subject, source.subject_b)
        respelt.append(source if same else replace(source, label=label, subject=first, subject_b=second))
    return respelt


def with_classes_checked(listing: Listing, url: str) -> Listing:
    """Labels such as 0.53 are measurements: they move to the column `label`, and make no classes."""
    counts = Counter(source.label for source in listing.sources if source.label)
    numbers = {label: decimal(label.removesuffix("%")) for label in counts}
    fraction = next((label for label, value in numbers.items() if value and not value.is_integer()), None)
    if fraction is None:
        notes = [
            f"The labels {first!r} ({counts[first]:,}) and {second!r} ({counts[second]:,}) are alike, but "
            "are two classes. If one is a typo, correct it."
            for first, second in similar_labels(counts)[:5]
        ]
        return replace(listing, notes=(*listing.notes, *notes))
    if word := next((label for label, value in numbers.items() if value is None), None):
        raise InputError(
            f"The labels of {url} mix numbers such as {fraction} with words such as {word!r}. Give the "
            "numbers a column of their own, or leave the cell empty where a number is missing."
        )
    text = {label: repr(value) for label, value in numbers.items()}
    sources = (
        replace(source, label=None, extras={**source.extras, "label": text.get(source.label or "", "")})
        for source in listing.sources
    )
    note = f"The labels are numbers such as {fraction}, not classes. Train on them with --target label."
    return replace(listing, sources=tuple(sources), notes=(*listing.notes, note))
