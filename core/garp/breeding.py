"""The next generation: new rules, selection, mutation and crossover."""

import numpy as np

from .genome import LAYER_SHARE, MAX_COEFFICIENT, Population, flat_positions, join, split
from .logit import START_COUNT, LogitTerms
from .settings import ATOMIC, LOGIT, RULE_TYPES, GarpSettings
from .tables import PRESENCE_DRAWS, Tables

_MAX_TRIMMED = PRESENCE_DRAWS // 25 + 1
# Where each kind of shelf begins. Each kind has its background shelves, then its presence ones.
_RANGES, _ROWS, _LOGITS = np.cumsum([0, 2 * _MAX_TRIMMED, 2 * PRESENCE_DRAWS])
# By form: its share of the offspring, its first shelf, the shelves from which each layer chooses,
# those from which the whole rule does, and in how many of 256 cases a layer is used.
_USED = round(256 * LAYER_SHARE)
_FORMS = np.array(
    [
        (5, _RANGES, _MAX_TRIMMED, 1, _USED),
        (28, _RANGES + _MAX_TRIMMED, _MAX_TRIMMED, 1, _USED),
        # A negated rule concludes one class outside the other's range.
        (5, _RANGES + _MAX_TRIMMED, _MAX_TRIMMED, 1, _USED),
        (2, _RANGES, _MAX_TRIMMED, 1, _USED),
        (2, _ROWS, 0, PRESENCE_DRAWS, _USED),
        (2, _ROWS + PRESENCE_DRAWS, 0, PRESENCE_DRAWS, _USED),
        # A regression has chosen its layers already.
        (3, _LOGITS, 0, START_COUNT, 256),
        (3, _LOGITS + START_COUNT, 0, START_COUNT, 256),
    ],
    np.int32,
).T.copy()
_PARENT_SHARE = 0.4
_TOGGLE_SHARE = 1 / 3
_MAX_STEP = 253


class NewRules:
    """Genes as (run, shelf, layer), with a logit rule's intercept as one more layer."""

    def __init__(self, tables: Tables, terms: LogitTerms) -> None:
        rows = np.stack([tables.background[:, :PRESENCE_DRAWS], tables.presences], axis=1)
        levels = tables.levels(rows)
        layer_count, run_count = levels.shape[:2]
        self.tops = tables.binned.level_counts - 1
        tops = self.tops[:, None, None, None]
        ordered = np.sort(levels.astype(np.uint8), kind="stable")
        off_bottom = ordered[..., :_MAX_TRIMMED].copy()
        off_top = tops - ordered[..., : -_MAX_TRIMMED - 1 : -1]
        for layer in tables.class_levels:
            # Categories are ranked by favour, so a class loses only those least like it.
            off_bottom[layer, :, 0] = off_top[layer, :, 1] = 0
        signed = np.concatenate([-terms.starts, terms.starts], axis=2).transpose(1, 0, 2)
        shelves = {
            _RANGES: join(off_bottom, off_top),
            _ROWS: join(levels, tops - levels),
            _LOGITS: join(*np.split(signed[:-1], 2)),
        }
        self._genes = np.zeros((run_count, _LOGITS + 2 * START_COUNT, layer_count + 1), np.int32)
        for first, genes in shelves.items():
            by_shelf = genes.reshape(layer_count, run_count, -1).transpose(1, 2, 0)
            self._genes[:, first : first + by_shelf.shape[1], :-1] = by_shelf
        self._genes[:, _LOGITS:, -1] = signed[-1]
        origins = np.arange(run_count) * self._genes[0].size + np.arange(layer_count + 1)[:, None]
        self._origins = origins[..., None].astype(np.int32)

    def draw(self, forms: np.ndarray, rng: np.random.Generator) -> tuple[Population, np.ndarray]:
        """New rules of the same forms for each run, and their genes for all the layers."""
        form = np.tile(forms, (self._origins.shape[1], 1))
        first, per_layer, per_rule, used = _FORMS[1:].take(forms, axis=1)
        first = first + (rng.random(form.shape, np.float32) * per_rule).astype(np.int32)
        count = len(self._origins) * form.size
        dice = rng.bit_generator.random_raw(-(-count // 4)).view(np.uint8)
        for_shelf, for_use = dice[: 2 * count].reshape(2, -1, *form.shape)
        shelf = for_shelf * per_layer
        shelf >>= 8
        shelf += first
        shelf *= len(shelf)
        shelf += self._origins
        drawn = self._genes.take(shelf)
        genes = drawn[:-1]
        return Population(genes * (for_use[:-1] < used), form, drawn[-1]), genes


class Breeder:
    """Offspring come in this order: new range-like rules, children of such, children of logit
    rules, new logit rules. So each family is scored in one piece, either side of `first_logit`.

    `logit_boost` multiplies the logit rules' share of the offspring.
    """

    def __init__(
        self,
        settings: GarpSettings,
        new_rules: NewRules,
        rng: np.random.Generator,
        logit_boost: int = 1,
    ) -> None:
        self._rng, self._crossover_rate = rng, settings.crossover_rate
        self._new_rules, self._tops = new_rules, new_rules.tops
        shares = _FORMS[0] * np.repeat([name in settings.rule_types for name in RULE_TYPES], 2)
        if shares[: 2 * LOGIT].any():
            shares[2 * LOGIT :] *= logit_boost
        self.first_logit = round(settings.rule_count * shares[: 2 * LOGIT].sum() / shares.sum())
        sizes = np.array([self.first_logit, settings.rule_count - self.first_logit])
        box_children, logit_children = children = (sizes * _PARENT_SHARE).round().astype(int)
        self._children = slice(self.first_logit - box_children, self.first_logit + logit_children)
        self._families = np.repeat([0, 1], children)
        boxes = shares * (np.arange(len(shares)) < 2 * LOGIT)
        self._forms = np.concatenate(
            [
                _share_out(boxes, sizes[0] - box_children),
                _share_out(boxes, box_children),
                _share_out(shares - boxes, logit_children),
                _share_out(shares - boxes, sizes[1] - logit_children),
            ]
        )

    def breed(self, archive: Population, scores: np.ndarray, generation: int) -> Population:
        """One generation's offspring. Where a family has no parent yet, a new rule stands in."""
        offspring, every_gene = self._new_rules.draw(self._forms, self._rng)
        places, found = self._select(archive, scores)
        children, stand_ins = archive.at(places), offspring.part(self._children)
        for child, stand_in in zip(children, stand_ins, strict=True):
            np.copyto(child, stand_in, where=~found)
        self._mutate(children, every_gene[..., self._children], generation)
        self._cross_over(children)
        for child, stand_in in zip(children, stand_ins, strict=True):
            stand_in[:] = child
        return offspring

    def _select(self, archive: Population, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places (run, child) of parents, and whether there was one of the child's family.

        Scores differ little, so chances go by rank: the best quarter have half the children.
        """
        is_logit = archive.kind == LOGIT
        members = np.array([~is_logit, is_logit]) & (scores > 0)
        sizes = members.sum(axis=2).T
        by_family = np.where(scores > 0, is_logit, np.uint8(2)).argsort(axis=1, kind="stable")
        size = sizes[:, self._families]
        ranks = (self._rng.random(size.shape) ** 2 * size).astype(np.intp)
        ranks += sizes[:, :1] * self._families
        return np.take_along_axis(by_family, ranks * (size > 0), 1), size > 0

    def _mutate(self, rules: Population, spare_genes: np.ndarray, generation: int) -> None:
        """Move one used layer of each rule or, now and then, add or drop a layer."""
        genes, kind = rules.genes.reshape(len(rules.genes), -1), rules.kind.ravel()
        count = len(kind)
        chance = self._rng.random((5, count), np.float32)
        toggled = chance[0] < _TOGGLE_SHARE
        layer = _choose_layers((genes != 0) | toggled, chance[1])
        places = layer * count + np.arange(count)
        old = genes.take(places)
        is_logit, top = kind == LOGIT, self._tops.take(layer)
        reach = np.where(is_logit, np.int16(_MAX_STEP), top) / np.float32(generation)
        steps = np.floor((2 * chance[2:] - 1) * (np.maximum(reach, 1) + 0.5) + 0.5).astype(np.int16)
        first, second = split(old)
        first, second = first + steps[0], second + steps[1]
        least = is_logit * np.int16(-MAX_COEFFICIENT)
        most = np.where(is_logit, np.int16(MAX_COEFFICIENT), top)
        first = np.minimum(np.maximum(first, least), most)
        second = np.minimum(np.maximum(second, least), most)
        second = np.where(kind == ATOMIC, top - first, second)
        # Bounds that have passed each other change places.
        overlap = np.maximum(first + second - top, 0) * ~is_logit
        moved = join(first - overlap, second - overlap)
        was_used = old != 0
        # A parent may be of another type than the new rule whose gene it is offered.
        added = spare_genes.take(places)
        low = split(added)[0]
        added = np.where((kind == ATOMIC) & (added != 0), join(low, top - low), added)
        genes.put(places, np.where(was_used, moved * ~toggled, added))
        rules.intercept.reshape(-1)[:] += steps[2] * is_logit

    def _cross_over(self, rules: Population) -> None:
        """Pair rules of one type at random; some pairs exchange the layers between two points."""
        layer_count, _, rule_count = rules.genes.shape
        kind = rules.kind
        noise = self._rng.integers(0, 2**16, kind.shape, np.int32)
        shuffled = np.sort(kind << 28 | noise << 12 | np.arange(rule_count, dtype=np.int32)) & 0xFFF
        pairs = flat_positions(shuffled[:, : rule_count & ~1], rule_count).reshape(-1, 2)
        first, second = pairs[self._rng.random(len(pairs)) < self._crossover_rate].T
        alike = kind.take(first) == kind.take(second)
        first, second = first[alike], second[alike]
        cuts = self._rng.integers(0, layer_count + 1, (2, len(first)))
        layers = np.arange(layer_count)[:, None]
        genes = rules.genes.reshape(layer_count, -1)
        left, right = genes.take(first, axis=1), genes.take(second, axis=1)
        exchange = (left ^ right) * ((layers < cuts[0]) != (layers < cuts[1]))
        genes[:, first], genes[:, second] = left ^ exchange, right ^ exchange


def _share_out(shares: np.ndarray, count: int) -> np.ndarray:
    """`count` forms, in proportion to their shares.

    >>> _share_out(np.array([1, 0, 3]), 4).tolist()
    [0, 2, 2, 2]
    """
    middles = (np.arange(count) + 0.5) / max(count, 1) * shares.sum()
    return shares.cumsum().searchsorted(middles).astype(np.int32)


def _choose_layers(allowed: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """One of each rule's allowed layers (layer, rule), all equally likely; layer 0 if none is."""
    so_far = allowed.view(np.uint8).copy()
    for layer in range(1, len(so_far)):
        so_far[layer] += so_far[layer - 1]
    wanted = (chance * so_far[-1]).astype(np.uint8)
    return (so_far[:-1] <= wanted).sum(axis=0, dtype=np.uint8).astype(np.intp) * (so_far[-1] > 0)
