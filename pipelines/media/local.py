"""Remote media as local files, so that a storage fault is never mistaken for a bad video."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from pipelines.rejection import Rejected
from pipelines.sources.source import Media
from schemas import storage


@contextmanager
def local_copy(media: Media) -> Iterator[Media]:
    if media.kind == "pixels" or storage.is_local(media.url):
        yield media
        return
    with storage.scratch_folder() as folder:
        copy = folder / media.url.rpartition("/")[2]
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
        yield replace(media, url=str(copy))
