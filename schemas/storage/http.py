"""fsspec's HTTP file system, without the places where it guesses."""

from typing import Any

import aiohttp
import xxhash
import yarl
from fsspec.implementations.http import HTTPFileSystem

_SILENCE_SECONDS = 60
_PLAIN = {"Accept-Encoding": "identity"}
_CHUNK = 1 << 20


class StrictHttpFileSystem(HTTPFileSystem):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        # aiohttp's own limit is on the whole transfer, and would end a large download at 300 s.
        timeout = aiohttp.ClientTimeout(total=None, sock_connect=_SILENCE_SECONDS, sock_read=_SILENCE_SECONDS)
        super().__init__(
            **options | {"client_kwargs": {"timeout": timeout} | options.get("client_kwargs", {})}
        )

    def encode_url(self, url: str) -> yarl.URL:
        """A signature covers the URL as it is spelt, so one that is quoted already is sent unchanged."""
        return yarl.URL(url, encoded="?" in url and url.isascii() and " " not in url)

    def _raise_not_found_for_status(self, response: aiohttp.ClientResponse, url: str) -> None:
        if response.status in (404, 410):
            raise FileNotFoundError(f"HTTP {response.status}")
        if 400 <= response.status < 500 and response.status not in (408, 429):
            raise PermissionError(f"HTTP {response.status}. A signed URL may have expired")
        response.raise_for_status()

    async def _request(self, url: str, headers: dict[str, str]) -> aiohttp.ClientResponse:
        session = await self.set_session()
        options = self.kwargs | {"headers": self.kwargs.get("headers", {}) | _PLAIN | headers}
        response: aiohttp.ClientResponse = await session.get(self.encode_url(url), **options)
        return response

    async def _exists(self, path: str, **_: Any) -> bool:
        try:
            return bool(await self._info(path))
        except FileNotFoundError:
            return False

    async def _info(self, url: str, **_: Any) -> dict[str, Any]:
        """By GET, since a URL that is signed for it refuses HEAD."""
        async with await self._request(url, {}) as response:
            self._raise_not_found_for_status(response, url)
            size, headers = response.content_length, response.headers
            version = headers.get("ETag") or headers.get("Last-Modified")
            if size is None or version is None:  # Only the content can tell whether the file was replaced.
                size, digest = 0, xxhash.xxh3_128()
                async for chunk in response.content.iter_chunked(_CHUNK):
                    size += len(chunk)
                    digest.update(chunk)
                version = digest.hexdigest()
        return {"name": url, "type": "file", "size": size, "ETag": version}

    async def _cat_file(self, url: str, start: int | None = None, end: int | None = None, **_: Any) -> bytes:
        first = start or 0
        if end is not None and end <= first:
            return b""
        wanted = {"Range": f"bytes={first}-{'' if end is None else end - 1}"} if first or end else {}
        async with await self._request(url, wanted) as response:
            if response.status == 416:  # The range starts past the end.
                return b""
            self._raise_not_found_for_status(response, url)
            if response.status == 206:
                return await response.read()
            data, position = bytearray(), 0
            async for chunk in response.content.iter_chunked(_CHUNK):  # The server ignored the range.
                data += chunk[max(first - position, 0) : None if end is None else end - position]
                position += len(chunk)
                if end is not None and position >= end:
                    break
            return bytes(data)
