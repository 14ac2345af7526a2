"""The search: model each buffer from the centre outwards, then again until the best is settled."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..model import Learner
from ..progress import SILENT, Progress
from ..raster.landscape import Landscape
from ..raster.presences import Presences
from ..sample import MIN_PRESENCES
from .buffers import FIRST_REPLICATES, MinBar, lay_out
from .forecast import Forecaster, settling_time
from .region import Region
from .result import RECENT_BUFFERS, Search
from .trial import Trials

MIN_TEST_PRESENCES = 3
# Strict, because every round of replicates is another chance to stop too soon.
SETTLED_CONFIDENCE = 0.995
_READING_SHARE = 0.05
_FIRST_PASS_SHARE = 0.4
# To map fewer values with a quick model, threads take longer to start than they save.
_MIN_VALUES_FOR_THREADS = 2**21


def search_each(
    by_species: Mapping[str, Presences],
    landscape: Landscape,
    learner: Learner,
    settings: MinBar,
    seed: int = 0,
    progress: Progress = SILENT,
    threads: int = 1,
) -> list[Search]:
    """Among several species, one that cannot be searched is reported and the rest go on."""
    searches, failures, count = [], [], len(by_species)
    for number, (name, presences) in enumerate(by_species.items()):
        stretch = progress.part(number / count, (number + 1) / count)
        try:
            found = search_buffers(
                name, presences, landscape, learner, settings, seed, stretch, threads
            )
            searches.append(found)
        except InputError as error:
            failures.append(str(error))
            if count > 1:
                progress.warn(f"'{name}' is left out. {error}")
    if not searches:
        raise InputError("No species could be searched. " * (count > 1) + failures[0])
    return searches


def search_buffers(
    species: str,
    presences: Presences,
    landscape: Landscape,
    learner: Learner,
    settings: MinBar,
    seed: int = 0,
    progress: Progress = SILENT,
    threads: int = 1,
) -> Search:
    """Search one species' buffers. Raises `InputError` if none of them can be modelled."""
    presences.require_usable(fewest_presences(settings))
    layout = lay_out(presences, settings)
    region = Region.read(landscape, layout, species, progress.part(0, _READING_SHARE))
    if learner.IS_QUICK and region.values.size < _MIN_VALUES_FOR_THREADS:
        threads = 1
    trials = Trials(layout, region, learner, settings, seed, threads)
    search = Search(species, landscape.grid, layout, region.counts, settings.tie_margin)
    warnings: list[str] = []
    # Dozens of models would bury the log under the same few remarks.
    heard, middle = replace(progress, warn=warnings.append), _FIRST_PASS_SHARE
    if settings.replicates:
        search = _widen(search, trials, heard.part(_READING_SHARE, 1))
    else:
        search = _widen(search, trials, heard.part(_READING_SHARE, middle))
        search = _settle(search, trials, heard.part(middle, 1))
    if warnings:
        progress.warn(f"{species}: warnings from the models: {len(warnings)}. First: {warnings[0]}")
    if not search.rows:
        widest = search.notes[int(layout.counts.argmax())]
        raise InputError(f"No buffer of '{species}' could be modelled. {widest}")
    for caution in _cautions(search, settings):
        progress.warn(f"{species}: {caution}")
    return search


def _widen(search: Search, trials: Trials, progress: Progress) -> Search:
    """The first replicates of each buffer, until a stopping rule is met."""
    count = trials.settings.replicates or FIRST_REPLICATES
    forecaster = Forecaster(trials)
    marks = np.cumsum([0, *forecaster.efforts])
    for index, radius in enumerate(search.layout.radii_km):
        stretch = progress.part(*marks[index : index + 2] / marks[-1])
        search = replace(search, notes=[*search.notes, _reason_to_skip(index, trials)])
        search = _replicate(search, trials, index + 1, 1, stretch.part(0, 0))
        if not search.notes[-1] and (wait := forecaster.of_widening(search)):
            progress.log(f"{search.species}: {wait}")
        search = _replicate(search, trials, index + 1, count, stretch)
        if not search.notes[-1] and search.means.flat.iloc[-1] == 1:
            search = _skip(search, index + 1, "Its maps are flat, so they have no Boyce index.")
        note = search.notes[-1]
        outcome = f"skipped. {note}" if note else describe_scores(search.means.iloc[-1])
        progress.log(f"{search.species}, buffer {index + 1} ({radius:,.1f} km): {outcome}")
        if not note and (rule := stopping_rule(search.means.iloc[-1], trials.settings)):
            progress.log(f"{search.species}: stopped, as {rule}.")
            return replace(search, stopped=rule)
    return search


def _settle(search: Search, trials: Trials, progress: Progress) -> Search:
    """Replicate the buffers that are in doubt, until none is or they have reached the limit."""
    wanted = _further_replicates(search, trials.replicate_limit)
    if wanted and (wait := settling_time(search, trials.replicate_limit, SETTLED_CONFIDENCE)):
        progress.log(f"{search.species}: {wait}")
    while wanted:
        listed = ", ".join(f"{number} to {count}" for number, count in wanted.items())
        progress.log(f"{search.species}: raising the replicates of buffer {listed}.")
        # Nobody knows how many rounds remain, so each takes a tenth of the bar that is left.
        marks = np.linspace(0, 0.1, len(wanted) + 1)
        for place, (number, count) in enumerate(wanted.items()):
            stretch = progress.part(*marks[place : place + 2])
            search = _replicate(search, trials, number, count, stretch)
        progress = progress.part(0.1, 1)
        wanted = _further_replicates(search, trials.replicate_limit)
    return search


def _further_replicates(search: Search, limit: int) -> dict[int, int]:
    """The buffers that need more, and how many each should then have. Without a signal, none do."""
    if not (search.rows and search.beats_chance().any()):
        return {}
    counts = search.choice.next_counts(SETTLED_CONFIDENCE, limit)
    rising = counts > search.choice.counts
    return dict(zip(search.means.index[rising], counts[rising].tolist(), strict=True))


def _replicate(
    search: Search, trials: Trials, number: int, count: int, progress: Progress
) -> Search:
    """The search with `count` replicates of a buffer, unless it is skipped."""
    rows = list(search.rows)
    done = count if search.notes[number - 1] else sum(row["buffer"] == number for row in rows)
    for replicate in range(done, count):
        shares = (np.array([replicate, replicate + 1]) - done) / (count - done)
        stretch = replace(progress.part(*shares), log=SILENT.log)
        stretch.update(0)
        try:
            rows.append(trials.run(number - 1, replicate, stretch))
        except InputError as error:
            # The mean of the replicates that happened to work would flatter the buffer.
            return _skip(search, number, f"Replicate {replicate + 1} failed. {error}")
    return replace(search, rows=rows)


def _skip(search: Search, number: int, reason: str) -> Search:
    notes = [reason if place == number else note for place, note in enumerate(search.notes, 1)]
    return replace(
        search, rows=[row for row in search.rows if row["buffer"] != number], notes=notes
    )


def _reason_to_skip(index: int, trials: Trials) -> str:
    counts, fewest = trials.layout.counts, fewest_presences(trials.settings)
    if counts[index] < fewest:
        return f"Too few presences: {counts[index]} cells, and {fewest} are needed."
    is_repeat = index and counts[index] == counts[index - 1]
    return "It holds the same presences as the buffer before." if is_repeat else ""


def _cautions(search: Search, settings: MinBar) -> Iterator[str]:
    best = search.best.buffer
    if not search.has_signal:
        yield (
            "the best buffer's models are no better than chance on the records held back, so its "
            "choice means nothing. Try other layers or more records."
        )
    elif doubted := search.in_doubt():
        remedy = "Leave the replicates empty" if settings.replicates else "Allow more replicates"
        yield (
            f"the replicates did not settle the choice (in doubt: {_listed(doubted)}), so another "
            f"seed may choose another buffer. {remedy}, or take the larger to be safe."
        )
    if search.best.left_out:
        other = search.buffers.left_out[search.buffers.tied].idxmin()
        instead = f" That of buffer {other} is as good, and {search.describe_area(other)}."
        yield (
            f"the best calibration area {search.describe_area(best)}. A model that has it as its "
            f"mask will not learn from them.{instead if other != best else ''}"
        )


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers))


def fewest_presences(settings: MinBar) -> int:
    """The fewest presence cells that leave enough both to train on and to test on.

    >>> fewest_presences(MinBar())
    8
    """
    counts = np.arange(100)
    training = counts * settings.calibration_percent // 100
    return int(np.argmax((training >= MIN_PRESENCES) & (counts - training >= MIN_TEST_PRESENCES)))


def stopping_rule(means: Mapping[str, float], settings: MinBar) -> str:
    """In words, the first rule that a buffer's row of `Search.means` meets, if any."""
    for area, name, enough, steady in (
        ("part", "partial", settings.bi_part, settings.sd_bi_part),
        ("tot", "total", settings.bi_tot, settings.sd_bi_tot),
    ):
        if enough is not None and means[f"bi_{area}"] >= enough:
            return f"the {name} Boyce index reached {enough:g}"
        if steady is not None and means[f"sd_bi_{area}"] <= steady:
            return f"the {name} Boyce index's SD over {RECENT_BUFFERS} buffers fell to {steady:g}"
    return ""


def describe_scores(means: Mapping[str, float]) -> str:
    return f"Boyce index {means['bi_part']:.3f} partial, {means['bi_tot']:.3f} total."


def describe_replicates(searches: Iterable[Search]) -> str:
    """The fewest and the most that a buffer had."""
    counts = np.concatenate([search.choice.counts for search in searches])
    return " to ".join(map(str, sorted({counts.min(), counts.max()})))
