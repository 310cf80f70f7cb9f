"""A fault in one source, which costs that source alone."""


class Rejected(Exception):
    """`reason` is a key of `schemas.reasons.REMEDIES`."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"
