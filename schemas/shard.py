"""A sample's bytes in a tar: its JSON member, then its media."""

import json
import re
import tarfile
from collections.abc import Mapping
from typing import Any

import xxhash

from schemas.errors import DamagedDataError

BLOCK = tarfile.BLOCKSIZE
END_OF_TAR = bytes(2 * BLOCK)

_NAME, _SIZE = slice(0, 100), slice(124, 135)
_OCTAL = re.compile(rb"[0-7]+")


def media_checksum(members: Mapping[str, bytes]) -> str:
    """It leaves out the JSON member, so a new label doesn't change it."""
    digest = xxhash.xxh3_64()
    for extension, data in members.items():
        if extension != "json":
            digest.update(data)
    return digest.hexdigest()


def pack_members(key: str, members: Mapping[str, bytes]) -> bytes:
    blocks = []
    for extension, data in members.items():
        header = tarfile.TarInfo(f"{key}.{extension}")
        header.size = len(data)
        blocks += [header.tobuf(tarfile.USTAR_FORMAT), data, bytes(-len(data) % BLOCK)]
    return b"".join(blocks)


def unpack_members(data: bytes, checksum: str, where: str) -> dict[str, bytes]:
    """The members of the one sample that `data` holds, checked against the index's checksum."""
    members = {}
    position = 0
    # Headers are sliced, not given to tarfile, which takes longer over them than decoding a still does.
    while header := data[position : position + BLOCK]:
        if not _OCTAL.fullmatch(header[_SIZE]):
            break
        size = int(header[_SIZE], 8)
        extension = header[_NAME].rstrip(b"\0").partition(b".")[2].decode(errors="replace")
        position += BLOCK
        members[extension] = data[position : position + size]
        position += size + -size % BLOCK
    if media_checksum(members) != checksum:
        raise DamagedDataError(f"{where} is short or damaged. Copy it again, or delete it and build again.")
    return members


def metadata_member(metadata: Mapping[str, Any]) -> bytes:
    return json.dumps(metadata, separators=(",", ":")).encode()
