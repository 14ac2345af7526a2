"""The next generation: selection, new rules, mutation and crossover."""

from __future__ import annotations

import numpy as np

from .genome import Population, flat_positions, join, split
from .logit import LogitTerms
from .settings import ATOMIC, LOGIT, NEGATED, RANGE, RULE_TYPES, Garp
from .tables import ROWS_PER_CLASS, Tables

_PARENT_SHARE = 0.1
_LAYER_SHARE = 2 / 3
_MOST_TRIMMED = ROWS_PER_CLASS // 10
_TOGGLE_SHARE = 0.2
_LARGEST_STEP = 253
_LARGEST_COEFFICIENT = 1000


class Breeder:
    """Offspring come in this order: new range-like rules, parents of any type, new logit rules."""

    def __init__(
        self, settings: Garp, tables: Tables, terms: LogitTerms, random: np.random.Generator
    ) -> None:
        self._random, self._crossover_rate = random, settings.crossover_rate
        self._tops = tables.coded.level_counts - 1
        parent_count = int(np.ceil(settings.rule_count * _PARENT_SHARE))
        kinds = sorted(RULE_TYPES.index(name) for name in set(settings.rule_types))
        new = np.sort(np.resize(kinds, settings.rule_count - parent_count)).astype(np.int32)
        box_count = int(np.count_nonzero(new != LOGIT))
        self._parents = slice(box_count, box_count + parent_count)
        self._kinds = np.insert(new, box_count, np.resize(kinds, parent_count))
        self.boxes = slice(0, self._parents.stop if box_count else 0)
        self.logits = slice(box_count if LOGIT in kinds else settings.rule_count, None)
        self._stock = _GeneStock(tables, terms)

    @property
    def logit_count(self) -> int:
        return len(self._kinds[self.logits])

    def keep_runs(self, runs: np.ndarray) -> None:
        self._stock.keep_runs(runs)

    def breed(self, archive: Population, scores: np.ndarray, generation: int) -> Population:
        """One generation's offspring. A run whose archive is empty gets new rules for parents."""
        shape = archive.form.shape
        form = 2 * self._kinds + self._random.integers(0, 2, shape, np.int32)
        parents = archive.pick(self._select(scores))
        fertile = scores[:, :1] > 0
        np.copyto(form[:, self._parents], parents.form, where=fertile)
        dice = self._random.integers(0, 2**16, (len(self._tops), *shape), np.uint16)
        fresh = self._stock.draw(form, dice, self._random)
        chosen = (dice & 0xFF) < round(256 * _LAYER_SHARE)
        offspring = Population(fresh * chosen, form, np.zeros(shape, np.int32))
        np.copyto(offspring.genes[..., self._parents], parents.genes, where=fertile)
        np.copyto(offspring.intercept[:, self._parents], parents.intercept, where=fertile)
        self._mutate(offspring, fresh, generation)
        self._cross_over(offspring)
        return offspring

    def _select(self, scores: np.ndarray) -> np.ndarray:
        """Positions (run, parent), drawn in proportion to score."""
        wheel = scores.cumsum(axis=1, dtype=float)
        count = self._parents.stop - self._parents.start
        spins = self._random.random((len(scores), count)) * wheel[:, -1:]
        return (wheel[:, None] > spins[..., None]).argmax(axis=2)

    def _mutate(self, rules: Population, fresh: np.ndarray, generation: int) -> None:
        """Move one used layer of each rule or, now and then, add or drop a layer."""
        genes, kind = rules.genes.reshape(len(rules.genes), -1), rules.kind.ravel()
        count = len(kind)
        chance = self._random.random((5, count), np.float32)
        toggled = chance[0] < _TOGGLE_SHARE
        layer = _choose_layers((genes != 0) | toggled, chance[1])
        places = layer * count + np.arange(count)
        old = genes.take(places)
        is_logit, top = kind == LOGIT, self._tops.take(layer)
        reach = np.where(is_logit, _LARGEST_STEP, top) / np.float32(generation)
        steps = np.floor((2 * chance[2:] - 1) * (np.maximum(reach, 1) + 0.5) + 0.5).astype(np.int16)
        first, second = split(old)
        first, second = first + steps[0], second + steps[1]
        low = np.minimum(np.maximum(first, 0), top)
        high = np.where(kind == ATOMIC, low, np.minimum(np.maximum(top - second, 0), top))
        moved = np.where(
            is_logit,
            join(*np.clip([first, second], -_LARGEST_COEFFICIENT, _LARGEST_COEFFICIENT)),
            join(np.minimum(low, high), top - np.maximum(low, high)),
        )
        was_used = old != 0
        added = fresh.take(places)
        genes.put(places, np.where(was_used, moved * ~toggled, added))
        rules.intercept.reshape(-1)[:] += steps[2] * is_logit

    def _cross_over(self, rules: Population) -> None:
        """Pair rules of one type at random; some pairs exchange the layers between two points."""
        layer_count, _, rule_count = rules.genes.shape
        kind = rules.kind
        noise = self._random.integers(0, 2**16, kind.shape, np.int32)
        shuffled = np.sort(kind << 28 | noise << 12 | np.arange(rule_count, dtype=np.int32)) & 0xFFF
        pairs = flat_positions(shuffled[:, : rule_count & ~1], rule_count).reshape(-1, 2)
        first, second = pairs[self._random.random(len(pairs)) < self._crossover_rate].T
        alike = kind.take(first) == kind.take(second)
        first, second = first[alike], second[alike]
        cuts = self._random.integers(0, layer_count + 1, (2, len(first)))
        layers = np.arange(layer_count)[:, None]
        genes = rules.genes.reshape(layer_count, -1)
        left, right = genes.take(first, axis=1), genes.take(second, axis=1)
        exchange = (left ^ right) * ((layers < cuts[0]) != (layers < cuts[1]))
        genes[:, first], genes[:, second] = left ^ exchange, right ^ exchange


def _choose_layers(allowed: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """One of each rule's allowed layers (layer, rule), all equally likely; layer 0 if none is."""
    so_far = allowed.view(np.uint8).copy()
    for layer in range(1, len(so_far)):
        so_far[layer] += so_far[layer - 1]
    wanted = (chance * so_far[-1]).astype(np.uint8)
    return (so_far[:-1] <= wanted).sum(axis=0, dtype=np.uint8).astype(np.intp) * (so_far[-1] > 0)


class _GeneStock:
    """Every gene that a new rule can start with, as (run, shelf, layer).

    The shelves are each class's trimmed ranges, each class's rows, and each class's logit terms.
    """

    def __init__(self, tables: Tables, terms: LogitTerms) -> None:
        levels = tables.levels(tables.rows)
        tops = (tables.coded.level_counts - 1)[:, None, None, None]
        ordered = np.sort(levels.astype(np.uint8), kind="stable")
        off_bottom = ordered[..., :_MOST_TRIMMED].copy()
        off_top = tops - ordered[..., : -_MOST_TRIMMED - 1 : -1]
        for layer in tables.class_levels:
            # Categories are ranked by favour, so a class loses only those least like it.
            off_bottom[layer, :, 0] = off_top[layer, :, 1] = 0
        signed = terms.starts.T[..., None, None] * np.array([[-1], [1]])
        shelves = [
            join(off_bottom, off_top),
            join(levels, tops - levels),
            join(*np.split(signed, 2)),
        ]
        by_layer = np.concatenate([each.reshape(*each.shape[:2], -1) for each in shelves], axis=2)
        self._genes = np.ascontiguousarray(by_layer.transpose(1, 2, 0))
        run_count, shelf_count, layer_count = self._genes.shape
        origins = np.arange(run_count) * shelf_count * layer_count + np.arange(layer_count)[:, None]
        self._origins = origins[..., None].astype(np.int32)
        rows, logits = 2 * _MOST_TRIMMED, 2 * _MOST_TRIMMED + 2 * ROWS_PER_CLASS
        # For absence and presence: the first shelf, choices for each layer, choices for each rule.
        plan = {
            RANGE: [(0, _MOST_TRIMMED, 1), (_MOST_TRIMMED, _MOST_TRIMMED, 1)],
            NEGATED: [(_MOST_TRIMMED, _MOST_TRIMMED, 1), (0, _MOST_TRIMMED, 1)],
            ATOMIC: [(rows, 0, ROWS_PER_CLASS), (rows + ROWS_PER_CLASS, 0, ROWS_PER_CLASS)],
            LOGIT: [(logits, 0, 1), (logits + 1, 0, 1)],
        }
        self._plan = np.concatenate([plan[kind] for kind in sorted(plan)], dtype=np.int32).T.copy()

    def keep_runs(self, runs: np.ndarray) -> None:
        self._origins = self._origins[:, runs]

    def draw(self, form: np.ndarray, dice: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A gene (layer, run, rule) for every layer. Only the high byte of `dice` is used."""
        first, per_layer, per_rule = self._plan.take(form, axis=1)
        first += (random.random(form.shape) * per_rule).astype(np.int32)
        shelf = (dice >> 8) * per_layer
        shelf >>= 8
        shelf += first
        shelf *= len(dice)
        shelf += self._origins
        return self._genes.take(shelf)
