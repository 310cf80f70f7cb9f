"""A source's samples without a build, for prediction."""

import itertools
from collections.abc import Iterator

from pipelines import naming
from pipelines.extraction.piece import choose_examples
from pipelines.extraction.recording import extract_recording
from pipelines.rejection import Rejected
from pipelines.sources.source import Source
from schemas.sample import Sample
from schemas.settings import Settings


def extract_samples(source: Source, settings: Settings) -> Iterator[Sample]:
    """The samples that a build would store, track by track and each in time order. Raises Rejected."""
    for _, pieces in extract_recording(
        source.media, [source.span], settings, source.cropped or settings.cropped
    ):
        if isinstance(pieces, Rejected):
            raise pieces
        places = None
        if settings.faces == "pair":  # Who the two are is known only once all have been seen.
            pieces, seen = itertools.tee(pieces)
            areas = {piece.track: piece.area for piece, _ in seen}
            places = list(choose_examples(areas, settings, source.track, source.track_b)[0])
        for piece, members in pieces:
            if places is None or piece.track in places:
                example = naming.example_name(source, settings, [piece.track])
                key = naming.sample_key(example, piece.track, piece.window)
                role = naming.role(settings, places.index(piece.track) if places else 0)
                yield Sample(settings, members, key, example, source.name, piece.track, role, piece.window)
