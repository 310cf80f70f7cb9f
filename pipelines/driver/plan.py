"""Everything that a build knows before it decodes: the rows, their folds by name and the settings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipelines import naming
from pipelines.driver import guards
from pipelines.driver.exclusion import Exclusions, exclude
from pipelines.driver.folding import fold_rules, plan_folds
from pipelines.driver.listed import Listed, merged, path_prefixes
from pipelines.driver.media_ids import MediaIds
from pipelines.driver.options import BuildOptions
from pipelines.driver.previous import PreviousBuild, read_previous
from pipelines.driver.summary import describe_plan
from pipelines.driver.tracks import with_track_list
from pipelines.faces.cache import predictor_name
from pipelines.sources.labels import with_one_spelling
from pipelines.sources.listing import is_annotation_file, list_sources
from pipelines.sources.source import Listing, Source
from schemas import storage
from schemas.errors import InputError
from schemas.fields import non_defaults
from schemas.folds import FoldRules
from schemas.settings import Settings


@dataclass(frozen=True, slots=True)
class Plan:
    listed: Listed
    """Without the excluded sources."""
    previous: PreviousBuild
    exclusions: Exclusions
    rules: FoldRules
    prefixes: dict[str, str]
    description: list[str]
    """For the user."""


def make_plan(options: BuildOptions, guarded: bool = True) -> Plan:
    listings = [
        list_sources(
            url,
            options.layout,
            pattern=options.pattern,
            skip=options.output,
            profile=options.profile,
            tier=options.tier,
        )
        for url in options.sources
    ]
    previous = read_previous(options)
    prefixes = path_prefixes(options.sources, previous.manifest.prefixes if previous.manifest else {})
    all_cropped = all(source.cropped for listing in listings for source in listing.sources)
    settings = options.settings(_usual_profile(options, listings), all_cropped)
    for place, url in enumerate(options.sources):
        if settings.selection.every_face and not is_annotation_file(url):
            listings[place] = with_track_list(listings[place], previous)
    own_prefixes = [prefixes[storage.public(url)] for url in options.sources]
    sources = with_one_spelling(list(merged(listings, own_prefixes, options.cropped)))
    _check_people(sources, settings)

    values = sorted(non_defaults(replace(settings, cropped=False, predictor=None)).items())
    method = naming.digest(values, predictor_name(settings.predictor), naming.EXTRACTOR_VERSION)
    listed = Listed.of(sources, settings, method, MediaIds(sources))
    exclusions = exclude(options, listed, previous, prefixes)
    if exclusions.left_out.all():
        raise InputError("Every source is excluded, so no data set is left. Delete the output folder.")
    if guarded:
        guards.check_plan(options, listed, previous, exclusions.erased_examples)
    left_out = {listed.sources[place].name for place in np.flatnonzero(exclusions.left_out).tolist()}
    listed, rules = listed.where(~exclusions.left_out), fold_rules(options, listings, previous)
    notes = [*(note for listing in listings for note in listing.notes), *exclusions.notes]
    folds = plan_folds(listed.rows, rules)
    description = [*notes, *describe_plan(listed, folds, int(exclusions.left_out.sum()), left_out)]
    return Plan(listed, previous, exclusions, rules, prefixes, description)


def _usual_profile(options: BuildOptions, listings: Sequence[Listing]) -> str:
    profiles = sorted({listing.profile or "clip" for listing in listings})
    if len(profiles) > 1 and options.profile is None:
        raise InputError(
            f"The sources suit different profiles ({', '.join(profiles)}). Choose with --profile."
        )
    return profiles[0]


def _check_people(sources: Sequence[Source], settings: Settings) -> None:
    """A label for one person must never be given to another."""
    for source in sources:
        if settings.selection.people == 1 and (source.subject_b or source.track_b is not None):
            raise InputError(
                f"{source.name} names a second person, which only --profile pair keeps. Pass that."
            )
        if source.cropped and source.track:
            raise InputError(f"{source.name} names track {source.track}, but a face crop shows one person.")
