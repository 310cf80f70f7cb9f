"""URLs without their secrets, for whatever is stored or printed."""

import re

_PASSWORD = re.compile(r"^(\w+://[^/:@]*):[^/]*@")
_SECRET = re.compile(r"sig|token|secret|auth|credential|hmac|passw|policy|(^|api.?|r[el]|access.?)key$", re.I)
_BESIDE_A_SECRET = re.compile(
    r"x-(amz|goog|oss)-.*|expires?|exp|awsaccesskeyid|googleaccessid|key-pair-id|s(e|t|p|v|r|pr|ip|i|k\w+)",
    re.I,
)
"""Parameters that change whenever a URL is signed again. The short ones are Azure's."""
_URL = re.compile(r"\b\w+://[^\s'\"<>]*[^\s'\"<>.,:;)]")


def public(url: str) -> str:
    """The URL without its password or signature, so equal for every signing of one file."""
    if "://" not in url:
        return url
    url = _PASSWORD.sub(r"\1@", url)
    base, _, query = url.partition("?")
    parameters = [(text.partition("=")[0], text) for text in query.split("&")]
    if not is_http(url) or not any(_SECRET.search(name) for name, _ in parameters):
        return url
    kept = [
        text for name, text in parameters if not (_SECRET.search(name) or _BESIDE_A_SECRET.fullmatch(name))
    ]
    return f"{base}?{'&'.join(kept)}" if kept else base


def without_secrets(message: str) -> str:
    return _URL.sub(lambda url: public(url[0]), message)


def is_http(url: str) -> bool:
    return url.startswith(("http://", "https://"))
