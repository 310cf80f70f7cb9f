"""Where a page may be written. It replaces only a page of ours."""

from schemas import storage
from schemas.errors import InputError
from schemas.pages.rendering import output_url
from training.results.folder import PAGE, RunFolder

_OUR_PAGE = (b"default-src 'none'; img-src data:;", b'<link rel="icon" href="data:,">')
_RUN_PAGE = (*_OUR_PAGE, b" recipe</title>")
"""Every release's pages have these in their head."""


def page_url(output: storage.Location) -> str:
    return _replaceable(output_url(output), _OUR_PAGE, "a faceshards report")


def own_page_url(folder: RunFolder) -> str:
    """Nobody asked for this file by name, so even a data set's report is kept."""
    return _replaceable(folder.file(PAGE), _RUN_PAGE, "a run's report")


def _replaceable(url: str, marks: tuple[bytes, ...], expected: str) -> str:
    page = storage.read(url) if storage.exists(url) else b""
    if page and not all(mark in page for mark in marks):
        raise InputError(f"{url} is not {expected}, and would be overwritten. Move or rename it.")
    return url
