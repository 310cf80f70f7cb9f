"""AffectNet in eight classes, with valence and arousal as columns. Papers test on val_set, and so do we."""

import functools
import io
from typing import Any

from pipelines.sources.source import Listing, Source
from pipelines.sources.tree import Tree, path_ending
from schemas import storage
from schemas.errors import InputError

_EMOTIONS = ("neutral", "happiness", "sadness", "surprise", "fear", "disgust", "anger", "contempt")
_IMAGE = r"(?P<set>train|val)_set/images/(?P<name>[^/]+)\.\w+"
_VALUE = r"(?P<set>train|val)_set/annotations/(?P<name>[^/]+)_(?P<kind>exp|val|aro)\.npy"
_COLUMNS = {"val": "valence", "aro": "arousal"}
_NO_VALUE = -2


def recognises(tree: Tree) -> bool:
    return any(entry.path.endswith("_exp.npy") for entry in tree.files) and bool(_files(tree))


def find(tree: Tree) -> Listing:
    files = _files(tree)
    contents = storage.read_many(files.values())
    values = {key: _number(url, data) for (key, url), data in zip(files.items(), contents, strict=True)}
    labels = {float(code): label for code, label in enumerate(_EMOTIONS)}
    sources = []
    for entry in tree.images:
        if not (match := path_ending(_IMAGE).search(tree.locate(entry.path))):
            continue
        image = match["set"].lower(), match["name"]
        if (code := values.get((*image, "exp"))) is not None and code not in labels:
            raise InputError(f"{files[*image, 'exp']} holds {code:g}, and AffectNet's codes are 0 to 7.")
        numbers = {column: values.get((*image, kind), _NO_VALUE) for kind, column in _COLUMNS.items()}
        sources.append(
            Source(
                entry.path,
                tree.media(entry),
                cropped=True,
                label=None if code is None else labels[code],
                split="train" if image[0] == "train" else "test",
                extras={name: "" if value == _NO_VALUE else f"{value:g}" for name, value in numbers.items()},
            )
        )
    bare = [source.name for source in sources if source.label is None]
    notes = [f"{len(bare):,} images have no _exp.npy and so no label, such as {name}." for name in bare[:1]]
    return Listing(tuple(sources), "still", notes=tuple(notes), published="affectnet")


def _files(tree: Tree) -> dict[tuple[str, str, str], str]:
    """The annotations' URLs by set, image and kind. The source may itself be train_set or val_set."""
    urls = (tree.locate(entry.path) for entry in tree.files if entry.path.endswith(".npy"))
    matches = filter(None, map(path_ending(_VALUE).search, urls))
    return {(match["set"].lower(), match["name"], match["kind"]): match.string for match in matches}


def _number(url: str, data: bytes) -> float:
    """The one number or numeral in an .npy file. `frombuffer` refuses objects, so nothing is unpickled."""
    import numpy as np

    try:
        body = data.index(b"\n", 10) + 1
        return float(np.frombuffer(data, _dtype(data[:body]), offset=body).item())
    except (ValueError, TypeError) as error:
        raise InputError(f"{url} doesn't hold one plain number ({error}). Unpack it again.") from error


@functools.lru_cache(maxsize=256)
def _dtype(header: bytes) -> Any:
    """Cached, as parsing the header is most of the cost of reading nearly a million such files."""
    from numpy.lib import format as npy

    file = io.BytesIO(header)
    npy.read_magic(file)
    return npy.read_array_header_1_0(file)[2]
