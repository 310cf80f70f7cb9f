"""A bundle that holds signed URLs or passwords is stored encrypted, with a key that only its job knows."""

import base64
import os

from schemas.urls import without_secrets

KEY = base64.urlsafe_b64encode(os.urandom(32))
"""The driver's. It reaches the workers inside the Beam job."""
_SEALED = b"sealed:"


def seal(data: bytes) -> bytes:
    if without_secrets(text := data.decode()) == text:
        return data
    from cryptography.fernet import Fernet

    return _SEALED + Fernet(KEY).encrypt(data)


def unseal(data: bytes, key: bytes) -> bytes:
    if not data.startswith(_SEALED):
        return data
    from cryptography.fernet import Fernet

    return Fernet(key).decrypt(data.removeprefix(_SEALED))
