"""What a MinBAR search has to show."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from osgeo import ogr

from ...core.minbar import Search
from ...core.minbar.polygons import box_outline
from ...core.minbar.search import describe_replicates, describe_scores
from ...core.minbar.tables import buffer_table, ranking_table
from ...core.raster.crs import WGS84
from ...core.raster.grid import Grid
from ...core.raster.polygons import polygons_on_grid
from ...core.shapes import multipolygon
from ..findings import Chart, Findings
from ..subjects import BufferSubject
from .records import area_chart
from .theme import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SERIES, SKY, VERMILION, add_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# The R package's settings.
_LOESS_SPAN, _MIN_LOESS_POINTS = 0.8, 5
_MAX_TICKS = 10
_INDICES = (
    ("bi_part", "Partial (buffer)", BLUE, "o"),
    ("bi_tot", "Total (extent)", ORANGE, "s"),
)


def minbar_findings(searches: Sequence[Search]) -> Findings:
    """A verdict and a chart for each species, and the tables of all."""
    charts = [make(search) for search in searches for make in (buffer_chart, _papers_chart)]
    if len(searches) > 1:
        caption = "How often each buffer came first. Buffer 1 is the innermost."
        charts.insert(0, Chart("Best buffers", caption, partial(_draw_winners, searches)))
    charts.insert(0, _area_chart(searches))
    verdicts = {f"Best buffer of {search.species}": _verdict(search) for search in searches}
    tables = {"Buffers": buffer_table(searches), "The paper's ranking": ranking_table(searches)}
    return Findings(verdicts, charts, tables, BufferSubject(searches))


def _area_chart(searches: Sequence[Search]) -> Chart:
    def draw(figure: Figure) -> None:
        places = [each.grid.places(each.layout.cells) for each in searches]
        species = np.arange(len(searches)).repeat(list(map(len, places)))
        areas = dict(enumerate(map(_best_area_on_globe, searches)))
        lon, lat = np.vstack(places).T
        area_chart(lon, lat, species, [each.species for each in searches], areas).draw(figure)

    caption = "The best buffer's calibration area, and all the presences."
    more = f" The first {len(SERIES)} species are shown." * (len(searches) > len(SERIES))
    return Chart("Best calibration area", caption + more, draw)


def _best_area_on_globe(search: Search) -> bytes:
    box = box_outline(search.layout.boxes[search.best.buffer - 1], search.grid)
    world = Grid(-180, 90, 1, 1, 360, 180, WGS84)
    parts = polygons_on_grid([box], search.grid.crs, world, search.species)
    return bytes(multipolygon(map(ogr.CreateGeometryFromWkb, parts)).ExportToWkb())


def buffer_chart(search: Search, chosen: int = 0) -> Chart:
    """The scores that decide, with the `chosen` buffer shaded."""
    return Chart(
        f"Boyce index by buffer: {search.species}",
        "A buffer's score is the mean of its partial and total Boyce index. Bars are 95 % "
        "intervals over the splits of these records. Buffers in the green band are tied with the "
        "highest, and the smallest of them is the best.",
        partial(_draw_scores, search, chosen),
    )


def _papers_chart(search: Search) -> Chart:
    return Chart(
        f"Both indices and time: {search.species}",
        "The paper's chart. Markers are means over the replicates, and curves are loess fits. "
        "Where the curves level off, a larger calibration area adds time and nothing else.",
        partial(_draw_indices, search),
    )


def loess(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """At each point, Cleveland's weighted straight line through the nearest of them."""
    offsets = x - x[:, None]
    reach = np.sort(np.abs(offsets))[:, [int(_LOESS_SPAN * len(x)) - 1]]
    roots = np.clip(1 - np.abs(offsets / reach) ** 3, 1e-9, None) ** 1.5
    return np.array([np.polyfit(at, y, 1, w=w)[1] for at, w in zip(offsets, roots, strict=True)])


def _verdict(search: Search) -> str:
    best, (longitude, latitude) = search.best, search.layout.centre
    verdict = (
        f"number {best.buffer}, {best.radius_km:,.1f} km around longitude {longitude:.3f}, "
        f"latitude {latitude:.3f}. {describe_scores(best)}"
    )
    if not search.has_signal:
        verdict += " Its models are no better than chance, so this choice means nothing."
    tied = search.buffers.index[search.buffers.tied].drop(best.buffer)
    verdict += f" Its calibration area {search.describe_area(best.buffer)}."
    if len(tied):
        verdict += f" Larger buffers that are as good: {', '.join(map(str, tied))}."
    if search.ranked()[0] != best.buffer:
        verdict += f" The paper's ranks put {search.ranked()[0]} first."
    verdict += f" Replicates per buffer: {describe_replicates([search])}."
    return verdict + (f" The search stopped as {search.stopped}." if search.stopped else "")


def _draw_scores(search: Search, chosen: int, figure: Figure) -> None:
    """Buffers are evenly spaced, since a few distant records would crowd the rest together."""
    axes, buffers = figure.subplots(), search.buffers
    highest = buffers.score.max()
    axes.axhspan(highest - search.tie_margin, highest, color=GREEN, alpha=0.15, linewidth=0)
    for tied, rows in buffers.loc[search.means.index].groupby("tied"):
        colour, fill, label = (GREEN, GREEN, "Tied") if tied else (INK, "white", "Worse")
        axes.vlines(rows.buffer, rows.score_low, rows.score_high, color=colour, linewidth=1)
        axes.plot(rows.buffer, rows.score, "o", color=colour, mfc=fill, ms=4, label=label)
    if chosen:
        axes.axvspan(chosen - 0.3, chosen + 0.3, color=SKY, alpha=0.35, linewidth=0, zorder=0)
    named = buffers.iloc[:: -(-len(buffers) // _MAX_TICKS)]
    digits = 0 if buffers.radius_km.max() >= 100 else 1
    axes.set(xlabel="Buffer", ylabel="Mean Boyce index", xticks=named.buffer)
    axes.set_xlim(0.5, len(buffers) + 0.5)
    above = axes.secondary_xaxis("top")
    above.set_xticks(named.buffer, [f"{km:,.{digits}f}" for km in named.radius_km], fontsize=7)
    above.set_xlabel("Radius (km)")
    _mark_buffers(figure, axes, search, "buffer")


def _draw_indices(search: Search, figure: Figure) -> None:
    indices, times = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    means, radii = search.means, search.buffers.radius_km[search.means.index].to_numpy()
    for name, label, colour, marker in _INDICES:
        indices.plot(radii, means[name], marker, color=colour, ms=4, label=label)
        if len(radii) >= _MIN_LOESS_POINTS:
            indices.plot(radii, loess(radii, means[name].to_numpy()).clip(-1, 1), c=colour, lw=1)
    times.plot(radii, means.seconds, "D-", color=PURPLE, ms=3, lw=1)
    indices.set_ylabel("Boyce index")
    times.set(xlabel="Buffer radius (km)", ylabel="Seconds\nper model")
    times.set_ylim(0, 1.2 * means.seconds.max())
    figure.align_ylabels()
    _mark_buffers(figure, indices, search, "radius_km")
    _number_buffers(indices, search)


def _mark_buffers(figure: Figure, axes: Axes, search: Search, along: str) -> None:
    """The best, the skipped and the legend, on a chart whose x is a column of the buffers."""
    best = search.best
    label = f"Best: {best.radius_km:,.1f} km" if search.has_signal else "Best (no signal)"
    axes.axvline(best[along], color=VERMILION, ls="--", lw=1, zorder=0, label=label)
    if skipped := search.buffers[along].drop(search.means.index).tolist():
        floor = axes.get_xaxis_transform()
        axes.plot(skipped, [0.03] * len(skipped), "x", c=GREY, transform=floor, label="Skipped")
    add_legend(figure, "below", ncols=4, columnspacing=0.8, handletextpad=0.3)


def _number_buffers(axes: Axes, search: Search) -> None:
    """Ticks along the top, numbered where there is room."""
    radii = search.buffers.radius_km
    room, last, labels = np.ptp(axes.get_xlim()) / 45, -np.inf, []
    for number, radius in radii.items():
        fits = radius - last >= room
        labels.append(str(number) if fits else "")
        last = radius if fits else last
    axes.secondary_xaxis("top").set_xticks(radii, labels, fontsize=7, color=INK)


def _draw_winners(searches: Sequence[Search], figure: Figure) -> None:
    axes = figure.subplots()
    numbers = np.arange(1, max(len(search.buffers) for search in searches) + 1)
    for winners, label, colour, shift in (
        ([each.best.buffer for each in searches], "Best", VERMILION, -0.27),
        ([each.ranked()[0] for each in searches], "By the paper's ranks", BLUE, 0),
        ([each.ranked("rank_with_time")[0] for each in searches], "With time too", PURPLE, 0.27),
    ):
        counts = [winners.count(number) for number in numbers.tolist()]
        axes.bar(numbers + shift, counts, 0.27, color=colour, label=label)
    axes.locator_params(integer=True, nbins=12)
    axes.set(xlabel="Buffer", ylabel="Species", xlim=(0.4, numbers[-1] + 0.6))
    add_legend(figure, "above", ncols=3)
