"""From a container's timestamps to seconds since the first frame."""

_JUMP_FRAMES = 4


class Clock:
    """Times always rise, though timestamps may be missing, repeat or start again."""

    def __init__(self, tick: float, period: float, origin: float | None = None) -> None:
        self._tick, self._period = tick, period
        self.origin = origin
        """The timestamp of time 0."""
        self._last: float | None = None
        self._stuck = False

    def time(self, timestamp: int | None) -> float:
        """Of the next frame in display order."""
        last = self._last
        time = due = 0.0 if last is None else last + self._period
        if timestamp is not None:
            stated = None if self.origin is None else (timestamp - self.origin) * self._tick
            if stated is not None and (last is None or stated > last):
                time, self._stuck = stated, False
            elif stated is None or last is None or self._stuck or last - stated > _JUMP_FRAMES * self._period:
                self.origin = timestamp - due / self._tick
            else:  # One repeated timestamp must not delay all the later frames.
                time, self._stuck = last + self._period / 16, True
        self._last = time
        return time

    def jumps_back(self, before: int | None, after: int | None, frames: int = _JUMP_FRAMES) -> bool:
        """Whether the second timestamp is more than so many frames earlier than the first."""
        if before is None or after is None:
            return False
        return (before - after) * self._tick > frames * self._period
