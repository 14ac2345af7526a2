"""Files that appear all together or not at all."""

from __future__ import annotations

import filecmp
import secrets
import shutil
import threading
from pathlib import Path

from .errors import InputError

# These describe the file being replaced. Left in place, old overviews would show the old map.
_SIDECARS = (".aux.xml", ".ovr", ".msk", "-wal", "-shm")
_PARTS = {".shp": (".prj", ".qpj", ".cpg", ".qix", ".sbn", ".sbx"), ".csv": (".csvt",)}
# Two runs with the same outputs must not leave some of each.
_PUBLISHING = threading.Lock()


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
        # Not mkdtemp: on Windows, files made in its folders stay closed to other users.
        area = existing / f".nichekit-{secrets.token_hex(6)}"
        area.mkdir()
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
                with _PUBLISHING:
                    self._publish()
        finally:
            for area, _destination in self._areas:
                shutil.rmtree(area, ignore_errors=True)

    def _publish(self) -> None:
        done = []
        try:
            for source, target in self._moves():
                target.parent.mkdir(parents=True, exist_ok=True)
                source.replace(target)
                done.append((source, target))
        except OSError:
            # Should undoing fail too, the earlier files must not be cleared away with the areas.
            areas, self._areas = self._areas, []
            for source, target in reversed(done):
                target.replace(source)
            self._areas = areas
            raise

    def _moves(self) -> list[tuple[Path, Path]]:
        """Earlier files out of the way, and then the new ones into place."""
        leaving: dict[Path, Path] = {}
        arriving: dict[Path, Path] = {}
        for area, destination in self._areas:
            for path in filter(Path.is_file, sorted((area / "new").rglob("*"))):
                target = destination / path.relative_to(area / "new")
                if target in arriving and not filecmp.cmp(arriving[target], path, shallow=False):
                    raise InputError(f"Two outputs would both write '{target}'. Rename one.")
                arriving[target] = path
                for old in _superseded_by(target):
                    leaving.setdefault(old, area / f"old-{len(leaving)}")
        return [*leaving.items(), *((path, target) for target, path in arriving.items())]


def _superseded_by(target: Path) -> list[Path]:
    related = [target, *(target.with_name(target.name + ending) for ending in _SIDECARS)]
    related += map(target.with_suffix, _PARTS.get(target.suffix.lower(), ()))
    return [path for path in related if path.is_file()]
