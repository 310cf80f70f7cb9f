"""Dataclasses by field name, so that a new field with a default leaves what is stored valid."""

from dataclasses import MISSING, fields
from typing import Any


def non_defaults(record: Any) -> dict[str, Any]:
    """The fields that have no default or differ from it. Store, hash and compare these."""
    values = {}
    for field in fields(record):
        default = field.default if field.default_factory is MISSING else field.default_factory()
        if (value := getattr(record, field.name)) != default:
            values[field.name] = value
    return values
