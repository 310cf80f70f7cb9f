"""The names that people give to the parts of an official split."""

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "publictest"), "validation"),
    **dict.fromkeys(("test", "testing", "privatetest"), "test"),
}


def split_named(text: str) -> str | None:
    """train, validation or test; None for any other word."""
    return _SPLITS.get(text.strip().lower())
