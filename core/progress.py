"""How long work reports on itself and learns that it should stop."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from .errors import Cancelled


def _ignore(_: object) -> None:
    return None


@dataclass(frozen=True)
class Progress:
    """One stretch of a progress bar, with the log. Safe to use from any thread."""

    show: Callable[[float], None] = _ignore
    is_cancelled: Callable[[], bool] = lambda: False
    log: Callable[[str], None] = _ignore
    warn: Callable[[str], None] = _ignore
    start: float = 0.0
    end: float = 1.0

    def check(self) -> None:
        """Raise `Cancelled` if the user has asked to stop."""
        if self.is_cancelled():
            raise Cancelled

    def slices(self, count: int, size: int) -> Iterator[slice]:
        """Cover `count` items, `size` at a time, with a `check` before each slice.

        >>> ["abcde"[part] for part in SILENT.slices(5, 2)]
        ['ab', 'cd', 'e']
        """
        for start in range(0, count, size):
            self.check()
            yield slice(start, start + size)

    def update(self, fraction: float) -> None:
        """Report the share of this stretch that is done, and stop if asked to."""
        self.show(self._overall(fraction))
        self.check()

    def part(self, start: float, end: float) -> Progress:
        """The stretch between two fractions of this one."""
        return replace(self, start=self._overall(start), end=self._overall(end))

    def quiet(self) -> Progress:
        """For one of many tasks that run side by side: it can be cancelled but says nothing."""
        return Progress(is_cancelled=self.is_cancelled)

    def _overall(self, fraction: float) -> float:
        return self.start + fraction * (self.end - self.start)


SILENT = Progress()
