"""The sizes past which a source is rejected as too large."""

from pipelines.rejection import Rejected

IMAGE_PIXELS = 160_000_000
VIDEO_PIXELS = 8192 * 4320
FRAMES = 10_000_000
INTERPOLATED_FRAMES = 2000
FACES_A_FRAME = 256


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Rejected("too_large", f"it has {count:,} {what}, and the limit is {limit:,}")
