"""Remote media as local files, where fetching them whole costs less than fetching their parts."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from pipelines.rejection import Rejected
from pipelines.sources.source import Media
from schemas import storage

_STREAMED_BYTES = 16 << 20


@contextmanager
def local_copy(media: Media, always: bool = False) -> Iterator[Media]:
    """A large video stays in its store, from which the reader fetches only the bytes that it needs."""
    streamed = media.kind == "video" and media.size > _STREAMED_BYTES and not always
    if media.kind == "pixels" or storage.is_local(media.url) or streamed:
        yield media
        return
    with storage.scratch_folder() as folder:
        copy = folder / storage.public(media.url).rpartition("/")[2]
        try:
            if media.kind == "frames":
                names = [name for _, name in media.files]
                urls = [storage.join(media.url, name) for name in names]
                with ThreadPoolExecutor(8) as pool:
                    list(pool.map(storage.download, urls, [copy / name for name in names]))
            else:
                storage.download(media.url, copy)
        except FileNotFoundError as error:
            raise Rejected("vanished", "it was removed during the build") from error
        except PermissionError as error:
            raise Rejected("no_access", "the store refused it") from error
        yield replace(media, url=str(copy))
