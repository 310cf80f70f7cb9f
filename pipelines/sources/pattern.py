"""Any other tree, described by a path pattern such as `{subject}/*/{label}_*.mp4`."""

import re

from pipelines.sources.layouts.folder import media_by_name
from pipelines.sources.source import Listing, Media, Source
from pipelines.sources.tree import Tree
from schemas.errors import InputError
from schemas.names import split_named

_TOKEN = re.compile(r"(\{[^{}]*\}|\*\*/|\*+|\?)")
_WILDCARDS = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_MEANINGFUL = ("label", "subject", "subject_b", "fold", "split")


def list_by_pattern(tree: Tree, pattern: str) -> Listing:
    """Media that the pattern doesn't fit are listed too, with nothing known of them."""
    expression, media = _compile(pattern), media_by_name(tree)
    matches = {name: expression.fullmatch(name) for name in media}
    unfit = [name for name, match in matches.items() if match is None]
    if media and len(unfit) == len(media):
        raise InputError(
            f"The pattern {pattern} fits none of the paths, such as {unfit[0]}. It must fit the whole path "
            "below the source; * stands for part of a name, and **/ for any folders."
        )
    sources = (
        _source(name, media[name], match.groupdict() if match else {}) for name, match in matches.items()
    )
    notes = [
        f"The pattern doesn't fit {len(unfit):,} files, such as {name}. They have no label."
        for name in unfit[:1]
    ]
    return Listing(tuple(sources), notes=tuple(notes))


def _compile(pattern: str) -> re.Pattern[str]:
    parts, seen = [], set()
    for token in _TOKEN.split(pattern.replace("\\", "/").removeprefix("./")):
        name = token[1:-1].strip().lower()
        if not _TOKEN.fullmatch(token):
            parts.append(re.escape(token))
        elif token in _WILDCARDS:
            parts.append(_WILDCARDS[token])
        elif token.startswith("{") and name.isidentifier():
            parts.append(f"(?P={name})" if name in seen else f"(?P<{name}>[^/]+?)")
            seen.add(name)
        else:
            raise InputError(
                f"The pattern has {token}. Use *, **/, ?, or a word in braces such as {{label}}."
            )
    # Where the pattern leaves the suffix out, it is no part of the last field.
    return re.compile("".join(parts) + r"(?:\.[a-z0-9]{2,4})?", re.IGNORECASE)


def _source(name: str, media: Media, fields: dict[str, str]) -> Source:
    fold, split = fields.get("fold"), fields.get("split")
    if fold is not None and not fold.isdecimal():
        raise InputError(f"The pattern takes {fold!r} for the fold of {name}. A fold is a whole number.")
    if split is not None and not split_named(split):
        raise InputError(
            f"The pattern takes {split!r} for the split of {name}. A split is train, val or test."
        )
    return Source(
        name,
        media,
        label=fields.get("label"),
        subject=fields.get("subject"),
        subject_b=fields.get("subject_b"),
        fold=None if fold is None else int(fold),
        split=split_named(split or ""),
        extras={field: value for field, value in fields.items() if field not in _MEANINGFUL},
    )
