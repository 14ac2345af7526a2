"""One model under many scenarios: each one's change of range, and how far they agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..file_names import file_stems
from ..mapping import model_maps
from ..model import OUTPUT, Model
from ..parallel import ordered_map
from ..progress import SILENT, Progress
from ..raster.area import Area
from ..raster.landscape import Landscape
from ..raster.regridding import read_aligned
from ..raster.source import LayerSource, Raster
from ..raster.writer import Map, nodata_of, raster_writer, write_maps
from ..saved_model import SavedModel
from ..table import Table
from .novelty import write_projection
from .range_change import CHANGES, MOVES, RangeChange, map_range_change
from .scenarios import Futures, Label, Scenario

PRESENT = "present"
CHANGE_FOLDER, NOVEL_FOLDER = "change", "novel_change"


@dataclass(frozen=True)
class Outcome:
    """A scenario's `change`, with that of each of an ensemble's `members`; or its `problem`."""

    scenario: Scenario
    stem: str
    change: RangeChange | None = None
    members: dict[str, RangeChange] = field(default_factory=dict)
    layers: tuple[str, ...] = ()
    problem: str = ""


@dataclass(frozen=True)
class Outlook:
    """The outcomes of the scenarios that could be projected, and of those that `failed`."""

    done: list[Outcome]
    failed: list[Outcome]

    @property
    def changes(self) -> list[RangeChange]:
        return [each.change for each in self.done if each.change]

    def table(self) -> Table:
        rows = [each.summary() for each in self.changes]
        labels = [each.scenario.label for each in self.done]
        return {
            "scenario": [each.scenario.name for each in self.done],
            **{part: [getattr(each, part) for each in labels] for part in Label._fields},
            **{name: [row[name] for row in rows] for name in rows[0]},
            "map": [f"{each.stem}.tif" for each in self.done],
        }

    def member_percents(self) -> np.ndarray:
        """The change of range as (scenario, member). A single model has no members."""
        return np.array([[x.percent() for x in each.members.values()] for each in self.done])

    def member_table(self) -> Table:
        rows = [(x.scenario.name, *member) for x in self.done for member in x.members.items()]
        return {
            "scenario": [scenario for scenario, _, _ in rows],
            "learner": [learner for _, learner, _ in rows],
            **{f"{name}_km2": [change.areas[name] for *_, change in rows] for name in MOVES},
            "change_percent": [change.percent() for *_, change in rows],
        }


def variance_shares(percents: np.ndarray) -> dict[str, float]:
    """Each source's percent of the sum of squares of (scenario, member) changes.

    It is a two-way analysis of variance, as in Diniz-Filho et al. (2009).

    >>> variance_shares(np.array([[0.0, 30], [10, 40]]))
    {'learners': 90.0, 'scenarios': 10.0, 'their interaction': 0.0}
    """
    offsets = percents - percents.mean()
    learners, scenarios = offsets.mean(axis=0, keepdims=True), offsets.mean(axis=1, keepdims=True)
    parts = {
        "learners": learners,
        "scenarios": scenarios,
        "their interaction": offsets - learners - scenarios,
    }
    total = np.mean(offsets**2) or np.inf
    return {name: float(100 * np.mean(part**2) / total) for name, part in parts.items()}


@dataclass(frozen=True)
class Projector:
    """Writes into `folder`, and its members' ranges into `scratch`. A `threshold` replaces the
    model's own. If `confirmed`, layers that look mistaken are used with a warning."""

    saved: SavedModel
    folder: Path
    scratch: Path
    mask: Area | None = None
    threshold: float | None = None
    confirmed: bool = False

    def project(
        self, present: Landscape, futures: Futures, progress: Progress = SILENT, threads: int = 1
    ) -> Outlook:
        """Each scenario is Project Model and then Map Range Change. A bad one is left out."""
        scenarios = futures.scenarios
        stems = file_stems([each.name for each in scenarios], [PRESENT], keep="-")
        for name in (CHANGE_FOLDER, NOVEL_FOLDER):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        self._write(present, PRESENT, progress.part(0, 1 / (len(stems) + 1)), threads)
        # Scenarios run side by side, so that their layers are read side by side too.
        work = partial(self._try, futures, progress, max(threads // len(stems), 1))
        outlook = Outlook([], [])
        for count, each in enumerate(ordered_map(work, map(Outcome, scenarios, stems), threads), 2):
            (outlook.failed if each.problem else outlook.done).append(each)
            progress.update(count / (len(stems) + 1))
        problems = [
            f"'{each.scenario.name}' is left out. {each.problem}" for each in outlook.failed
        ]
        if not outlook.done:
            raise InputError(f"No scenario can be projected. {' '.join(problems[:3])}")
        for problem in problems:
            progress.warn(f"The scenario {problem}")
        return outlook

    def _try(self, futures: Futures, whole: Progress, threads: int, outcome: Outcome) -> Outcome:
        name, file = outcome.scenario.name, f"{outcome.stem}.tif"
        progress = replace(whole.quiet(), warn=lambda text: whole.warn(f"In '{name}': {text}"))
        paths = [self.folder / each / file for each in ("", CHANGE_FOLDER, NOVEL_FOLDER)]
        try:
            landscape, comparison = futures.open(outcome.scenario, self.mask, progress)
            comparison.require_no_mistake(self.confirmed, progress)
            self._write(landscape, outcome.stem, progress, threads)
            before, after = map(LayerSource.from_path, (self.folder / f"{PRESENT}.tif", paths[0]))
            change = map_range_change(
                before, after, paths[1], self.threshold, progress, None, paths[2]
            )
            members = {
                member: self._member_change(number, outcome.stem, progress)
                for number, member in enumerate(self.saved.model.members())
            }
        except InputError as error:
            problem = str(error)
        else:
            whole.log(f"'{name}': {change.percent():+.1f} %, from {', '.join(comparison.layers)}")
            return replace(outcome, change=change, members=members, layers=comparison.layers)
        for path in paths:
            path.unlink(missing_ok=True)
        return replace(outcome, problem=problem)

    def _write(self, landscape: Landscape, stem: str, progress: Progress, threads: int) -> None:
        saved, votes = self.saved, []
        main = replace(self._main_map, path=self.folder / f"{stem}.tif")
        if members := list(saved.model.members().values()):
            # The model is the mean of its members, so each is computed once for all the maps.
            main = replace(
                main, compute=partial(_scores, members), finish=lambda scores: scores.mean(1)
            )
            for number, threshold in enumerate(saved.member_thresholds.values()):
                path, cut = self._member_map(number, stem), partial(_cut, number, threshold)
                votes.append(Map(path, main.compute, np.uint8, finish=cut))
        mask = self.mask and Area.on_grid(self.mask.outline, landscape.grid)
        write_projection(saved.calibration, landscape, [main], votes, progress, threads, mask)

    @cached_property
    def _main_map(self) -> Map:
        """Made once, since a large model's digest takes a while."""
        return model_maps(self.saved, {OUTPUT: self.folder})[0]

    def _member_map(self, number: int, stem: str) -> Path:
        return self.scratch / f"{number}_{stem}.tif"

    def _member_change(self, number: int, stem: str, progress: Progress) -> RangeChange:
        before, after = (
            LayerSource.from_path(self._member_map(number, x)) for x in (PRESENT, stem)
        )
        return map_range_change(before, after, None, 1, progress)


def _scores(members: Sequence[Model], values: np.ndarray) -> np.ndarray:
    return np.array([each.predict(values) for each in members]).T


def _cut(number: int, threshold: float, scores: np.ndarray) -> np.ndarray:
    return scores[:, number].astype(np.float32) >= np.float32(threshold)


def map_present_range(outlook: Outlook, folder: Path, path: Path, progress: Progress) -> None:
    """Write 1 where the present map is at or above the threshold, and 0 elsewhere."""
    cut = partial(_cut, 0, outlook.changes[0].thresholds[0])
    write_maps(Landscape([folder / f"{PRESENT}.tif"]), [Map(path, cut, np.uint8)], progress)


def map_agreement(outlook: Outlook, folder: Path, path: Path, progress: Progress = SILENT) -> Table:
    """Write, for each cell of the present map, the number of scenarios in which it is gained, or
    minus the number in which it is lost. Returns the km² that have each of those counts."""
    present, count = Landscape([folder / f"{PRESENT}.tif"]), len(outlook.done)
    votes = np.array([{"lost": -1, "gained": 1}.get(name, 0) for name in CHANGES], np.int16)
    areas, grid = np.zeros(2 * count + 1), present.grid
    files = [folder / CHANGE_FOLDER / f"{each.stem}.tif" for each in outlook.done]
    with raster_writer(path, grid, np.int16, ["scenarios that gain (+) or lose (-)"]) as write:
        for block in present.blocks(progress):
            image, total = (
                np.empty(block.valid.shape, np.float32),
                np.zeros_like(block.valid, np.int16),
            )
            seen = np.zeros_like(block.valid)
            for file in files:
                bands = Raster(LayerSource.from_path(file, categorical=True)).bands()
                read_aligned(bands, grid.crop(block.window), [image], progress)
                seen |= (known := ~np.isnan(image))
                total += votes[np.where(known, image, 0).astype(np.uint8)]
            seen &= block.valid
            areas += np.bincount(
                total[seen] + count, grid.cell_areas(block.window)[seen], len(areas)
            )
            write(block.window, np.where(seen, total, nodata_of(np.int16)).astype(np.int16))
    return {"scenarios": np.arange(-count, count + 1), "area_km2": areas}
