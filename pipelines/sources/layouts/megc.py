"""The MEGC2019 composite: CASME II, SAMM and SMIC under one folder, leaving one subject out."""

from dataclasses import replace

from pipelines.sources.layouts import casme2, samm, smic
from pipelines.sources.source import Listing, Source
from pipelines.sources.tree import Tree
from schemas.errors import InputError


def find(tree: Tree) -> Listing:
    sources: list[Source] = []
    notes: list[str] = []
    for name, find_part in (("casme2", casme2.find), ("samm", samm.find), ("smic", smic.find)):
        part = find_part(tree)
        if not part.sources:
            raise InputError(
                f"The megc layout needs CASME II, SAMM and SMIC, and {tree.url} has no {name} clips."
            )
        sources += (
            replace(source, subject=f"{name}/{source.subject}", extras={"corpus": name})
            for source in part.sources
        )
        notes += (f"{name}: {note}" for note in part.notes)
    return Listing(tuple(sources), "micro", "loso", tuple(notes), published="megc")
