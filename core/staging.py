"""Files that appear all together or not at all."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

# These describe the file being replaced. Left in place, old overviews would show the old map.
_SIDECARS = (".aux.xml", ".ovr", ".msk", "-wal", "-shm")
_SHAPEFILE_PARTS = (".prj", ".qpj", ".cpg", ".qix", ".sbn", ".sbx")


class Staging:
    """Write to the paths that this gives; leaving the `with` block without error publishes them.

    Each is staged on its destination's drive, so publishing is a rename.
    """

    def __init__(self) -> None:
        self._areas: list[tuple[Path, Path]] = []

    def folder(self, destination: Path | str) -> Path:
        """An empty folder whose files will join those already in `destination`."""
        destination = Path(destination).absolute()
        existing = next(path for path in (destination, *destination.parents) if path.exists())
        area = Path(tempfile.mkdtemp(prefix=".nichekit-", dir=existing))
        self._areas.append((area, destination))
        (area / "new").mkdir()
        return area / "new"

    def file(self, destination: Path | str) -> Path:
        """Where to write a file. Whatever is written beside it goes with it."""
        return self.folder(Path(destination).parent) / Path(destination).name

    def __enter__(self) -> Staging:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._publish()
        finally:
            for area, _destination in self._areas:
                shutil.rmtree(area, ignore_errors=True)

    def _publish(self) -> None:
        moves: list[tuple[Path, Path]] = []
        for area, destination in self._areas:
            staged = [path for path in sorted((area / "new").rglob("*")) if path.is_file()]
            arrivals = [(path, destination / path.relative_to(area / "new")) for path in staged]
            leaving = sorted({old for _, target in arrivals for old in _superseded_by(target)})
            moves += [
                (old, area / f"old-{number}") for number, old in enumerate(leaving)
            ] + arrivals
        done = []
        try:
            for source, target in moves:
                target.parent.mkdir(parents=True, exist_ok=True)
                source.replace(target)
                done.append((source, target))
        except OSError:
            for source, target in reversed(done):
                target.replace(source)
            raise


def _superseded_by(target: Path) -> list[Path]:
    related = [target, *(target.with_name(target.name + ending) for ending in _SIDECARS)]
    if target.suffix.lower() == ".shp":
        related += [target.with_suffix(part) for part in _SHAPEFILE_PARTS]
    return [path for path in related if path.is_file()]
