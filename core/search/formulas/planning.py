"""Choose the view that a run takes up next.

A *view* is the problem as one run sees it: a sample of the rows, with a transformed target. A
*plan* says how to make one, and has these parts:

- Its *kind* is a transform and a variety. A *guarded* view allows no term with a pole, and a
  *factored* view first divides the target by a formula, its *factor*.
- Its *palette* limits the functions and constants of new terms.
- Its *donor* is a good formula from the judge's *pool*, or a *seed* that the user has typed. The
  run's *chains*, which anneal sums of terms, may start from the donor and borrow its parts.
- Its *cap* is the most operations in a sum, and its *stay* is how long the run keeps the view.

The first plans are the *survey*: they go through the kinds of view in turn. After that, a plan may
*explore*, with a kind that is drawn at random. Or it may *exploit*: it returns to the kind that
gave the best formula, and more often starts its chains from that formula.

The order of the random draws here decides the history that a random seed gives.
"""

import numpy as np
from msgspec import Struct

from mwm.core.formula.algebra import as_product, normal_form, product
from mwm.core.formula.expression import Node
from mwm.core.formula.sums import Factor, Input, inputs_of
from mwm.core.formula.writing import as_expression
from mwm.core.machine.operators import MUL
from mwm.core.search.formulas.columns import choose_columns
from mwm.core.search.formulas.judge import Judge
from mwm.core.search.formulas.palettes import FULL_PALETTE, MONOMIALS, PALETTES
from mwm.core.search.formulas.settings import FitSettings
from mwm.core.search.formulas.transforms import IDENTITY, LOGARITHM, TRANSFORMS
from mwm.core.search.formulas.views import Plan, Variety, ViewKind

_PLAIN = ViewKind(IDENTITY, Variety.PLAIN)
_GUARDED = ViewKind(IDENTITY, Variety.GUARDED)
# These are the odds of each kind of view, in the order of the survey.
_KIND_ODDS = {
    ViewKind(LOGARITHM, Variety.PLAIN): 30,
    _GUARDED: 14,
    _PLAIN: 12,
    ViewKind(IDENTITY, Variety.FACTORED): 14,
    ViewKind("reciprocal", Variety.PLAIN): 4,
    ViewKind("reciprocal", Variety.FACTORED): 8,
    ViewKind("square", Variety.PLAIN): 5,
    ViewKind("square", Variety.FACTORED): 4,
    ViewKind("reciprocal square", Variety.PLAIN): 1.5,
    ViewKind("reciprocal square", Variety.FACTORED): 2,
    ViewKind("root", Variety.FACTORED): 1,
    ViewKind("sine", Variety.PLAIN): 4,
    ViewKind("cosine", Variety.PLAIN): 4,
}
# The sine and cosine transforms need targets that are angles in a certain range. Noise may carry a
# target this far outside that range.
_ANGLE_MARGIN = 0.05

# A plan exploits with at least this chance.
_EXPLOITING_CHANCE = 0.2
# This times the unexplained share of the targets' deviation is added, up to a limit, because a
# table without a law gains most from steady refinement.
_UNEXPLAINED_WEIGHT = 3
_MOST_ADDED_EXPLOITING_CHANCE = 0.5
# An exploiting plan repeats the best kind with this chance, and otherwise takes the target as it
# is.
_BEST_KIND_CHANCE = 0.75
# In the second case, the view is guarded if more than this share of the deviation is unexplained.
_GUARDED_ABOVE = 0.1
_EXPLOITING_FULL_PALETTE_CHANCE = 0.7


class _Approach(Struct, frozen=True, kw_only=True):
    """An approach holds the numbers in which exploring and exploiting differ."""

    other_loss_chance: float  # that the loss is drawn afresh, and is not the best formula's
    best_donor_chance: float  # that the donor is the best formula, and is not drawn from the pool
    seeded_share: float  # of the chains, which start from the donor
    sample_skew: float  # the higher it is, the more often the sample of rows is small
    longest_stay: int  # in further generations, for a small sample


_EXPLORING = _Approach(
    other_loss_chance=0.3, best_donor_chance=0.25, seeded_share=0.15, sample_skew=2, longest_stay=2
)
_EXPLOITING = _Approach(
    other_loss_chance=0.1, best_donor_chance=0.7, seeded_share=0.5, sample_skew=0.5, longest_stay=3
)

# A sample has at least this many rows, and at least `_ROWS_AN_INPUT` for each input.
_FEWEST_ROWS = 96
_ROWS_AN_INPUT = 12
# A sample has at most this many rows at first.
_FIRST_MOST_ROWS = 1024
# That limit doubles at this generation, and again each time that the generation has quadrupled.
_FIRST_DOUBLING = 64

# A chain's step takes work for each row, and has an overhead that equals this many rows.
STEP_OVERHEAD_ROWS = 100
# The stay grows by one generation each time that this many generations have passed.
_GENERATIONS_A_LONGER_STAY = 16
# A large sample makes steps slow, so the stay is granted once more for each such number of rows.
_ROWS_A_FURTHER_STAY = 300

# After the first few plans, an exploring one caps its sums at one of these sizes.
_UNCAPPED_PLANS = 2
_SIZE_CAPS = (12, 18, 28, 50)
# A sum of monomials needs many operations, so its cap is at least this.
_MONOMIALS_CAP = 40
# Only a smaller formula can beat an exact one, so a sum may have just this many more operations.
_CAP_BEYOND_EXACT = 2
# After a transform or a factor, what is left of a law is often a sum of monomials. That palette is
# then this many times as likely.
_MONOMIALS_BOOST = 4

# A power goes into a factor if it is within a tolerance, drawn from these, of a whole or half one.
_POWER_TOLERANCES = (0.03, 0.1, 0.25)
# A power is rounded to a whole one if it is this near, and otherwise to a half.
_NEAR_WHOLE = 0.26
# A power goes in with this chance if its base is an input that occurs nowhere else.
_LONE_INPUT_CHANCE = 0.95
_OTHER_BASE_CHANCE = 0.45


class Memory(Struct):
    """This is what the planning has learnt so far."""

    plan_count: int = 0
    best_kind: ViewKind | None = None  # of the view that gave the best formula
    # These are the first power law and the best product since, to take factors from.
    products: list[Node] = []
    # These are formulas that the user typed, which have yet to be a view's donor.
    seeds: list[Node] = []

    def remember_product(self, formula: Node) -> None:
        del self.products[1:]
        self.products.append(formula)


def _nearest_simple_power(power: float) -> float:
    if abs(power - round(power)) < _NEAR_WHOLE:
        return round(power)
    return round(2 * power) / 2


class Planner:
    """A planner draws one plan, for one run in one generation."""

    def __init__(
        self, judge: Judge, settings: FitSettings, memory: Memory, random: np.random.Generator
    ) -> None:
        self._judge = judge
        self._settings = settings
        self._memory = memory
        self._random = random
        self._unexplained = judge.evidence.unexplained(judge.best.misfit)
        self._kinds = [kind for kind in _KIND_ODDS if self._is_possible(kind)]
        self._is_surveying = memory.plan_count < len(self._kinds)
        self._is_exploiting = False

    @property
    def _approach(self) -> _Approach:
        return _EXPLOITING if self._is_exploiting else _EXPLORING

    def plan(self, generation: int) -> Plan:
        """Draw a plan, and count it in the memory. This may raise one of NO_VALUE_ERRORS."""
        memory = self._memory
        kind = self._draw_kind()
        self._is_exploiting = self._decides_to_exploit()
        if self._is_exploiting:
            kind = self._kind_to_exploit()
        memory.plan_count += 1
        loss = self._draw_loss(kind)
        rows = self._draw_row_count(generation)
        donor = self._draw_donor()
        seeded_share = 0.0 if self._is_surveying else self._approach.seeded_share
        has_users_seed = bool(memory.seeds)
        if has_users_seed:
            kind = _PLAIN
            donor = memory.seeds.pop()
            seeded_share = 1.0
        size_cap = self._draw_size_cap(has_users_seed)
        factor = self._draw_factor() if kind.variety is Variety.FACTORED else None
        seed = int(self._random.integers(2**31))
        palette = self._draw_palette(kind, has_users_seed)
        if palette == MONOMIALS and not self._judge.best.exact:
            size_cap = max(size_cap, min(_MONOMIALS_CAP, self._settings.max_operations))
        return Plan(
            kind=kind,
            palette=palette,
            loss=loss,
            rows=rows,
            seed=seed,
            columns=choose_columns(self._judge.evidence, self._judge.best.tree, self._random),
            factor=factor,
            reference=self._judge.best.tree.formula(),
            donor=donor,
            seeded_share=seeded_share,
            size_cap=size_cap,
            last_generation=generation + self._stay(generation, rows),
        )

    def _happens(self, chance: float) -> bool:
        return self._random.random() < chance

    def _draw_from_pool(self) -> Node:
        pool = self._judge.pool
        return pool[self._random.integers(len(pool))].tree.formula()

    def _is_possible(self, kind: ViewKind) -> bool:
        """Tell whether a kind of view suits the settings and the targets."""
        if self._settings.gamma != 1 and kind not in (_PLAIN, _GUARDED):
            return False
        transform = TRANSFORMS[kind.transform]
        allowed = self._judge.allowed
        if not allowed.issuperset(transform.needs):
            return False
        if kind.variety is Variety.FACTORED and MUL not in allowed:
            return False
        if transform.angles is None:
            return True
        low, high = transform.angles
        targets = self._judge.evidence.problem.targets
        return bool(low - _ANGLE_MARGIN <= targets.min() and targets.max() <= high + _ANGLE_MARGIN)

    def _draw_kind(self) -> ViewKind:
        if self._is_surveying:
            return self._kinds[self._memory.plan_count]
        odds = np.array([_KIND_ODDS[kind] for kind in self._kinds])
        return self._kinds[self._random.choice(len(odds), p=odds / odds.sum())]

    def _decides_to_exploit(self) -> bool:
        if self._is_surveying:
            return False
        added = _UNEXPLAINED_WEIGHT * self._unexplained
        return self._happens(_EXPLOITING_CHANCE + min(added, _MOST_ADDED_EXPLOITING_CHANCE))

    def _kind_to_exploit(self) -> ViewKind:
        if not self._happens(_BEST_KIND_CHANCE):
            return _GUARDED if self._unexplained > _GUARDED_ABOVE else _PLAIN
        best_kind = self._memory.best_kind
        return best_kind if best_kind and best_kind in self._kinds else _GUARDED

    def _draw_loss(self, kind: ViewKind) -> str:
        losses = self._judge.evidence.losses
        if self._is_surveying and "relative" in losses:
            surveys_relative = kind.transform == LOGARITHM or kind == _PLAIN
            return "relative" if surveys_relative else losses[0]
        if self._happens(self._approach.other_loss_chance):
            choices = [loss for loss in losses if loss in ("squared", "relative")] or losses
            return choices[self._random.integers(len(choices))]
        return self._judge.best.loss

    def _draw_row_count(self, generation: int) -> int:
        """Draw the size of the sample, on a logarithmic scale between the fewest and the most."""
        evidence = self._judge.evidence
        most = _FIRST_MOST_ROWS
        next_doubling = _FIRST_DOUBLING
        while generation >= next_doubling:
            most *= 2
            next_doubling *= 4
        most = min(most, evidence.count)
        fewest = min(max(_FEWEST_ROWS, _ROWS_AN_INPUT * len(evidence.levels)), most)
        # Noise hides a term from a few rows, and for an exact law more are a waste.
        position = min(self._random.random() ** self._approach.sample_skew + self._unexplained, 1)
        return int(fewest * (most / fewest) ** position)

    def _draw_donor(self) -> Node:
        if self._happens(self._approach.best_donor_chance):
            return self._judge.best.tree.formula()
        return self._draw_from_pool()

    def _draw_size_cap(self, has_users_seed: bool) -> int:
        cap = self._settings.max_operations
        is_among_first = self._memory.plan_count <= _UNCAPPED_PLANS
        if not (self._is_exploiting or is_among_first or has_users_seed):
            cap = min(cap, int(self._random.choice(_SIZE_CAPS)))
        best = self._judge.best
        if best.exact:
            cap = min(cap, best.size + _CAP_BEYOND_EXACT)
            if not self._judge.is_final(best):  # The law behind a series is far smaller.
                cap = max(cap // 2, 2)
        return cap

    def _draw_factor(self) -> Node | None:
        """Draw some factors of a good product, with their powers rounded."""
        sources = [*self._memory.products, self._draw_from_pool()]
        source = sources[self._random.integers(len(sources))]
        factors = as_product(normal_form(source, self._judge.evidence.never_negative)).factors
        nested_inputs: set[int] = set()
        for base, _ in factors:
            if not isinstance(base, Input):
                nested_inputs |= inputs_of(base)
        tolerance = self._random.choice(_POWER_TOLERANCES)
        kept = []
        for base, power in factors:
            simple_power = _nearest_simple_power(power)
            is_lone_input = isinstance(base, Input) and base.number not in nested_inputs
            chance = _LONE_INPUT_CHANCE if is_lone_input else _OTHER_BASE_CHANCE
            if abs(power - simple_power) < tolerance and self._happens(chance):
                kept.append(Factor(base, simple_power))
        factor = product(1, kept)
        if not factor.terms:
            return None
        return as_expression(factor)

    def _draw_palette(self, kind: ViewKind, has_users_seed: bool) -> str:
        names = list(PALETTES)
        odds = np.array([palette.odds for palette in PALETTES.values()])
        if kind.transform not in (LOGARITHM, IDENTITY) or kind.variety is Variety.FACTORED:
            odds[names.index(MONOMIALS)] *= _MONOMIALS_BOOST
        drawn = names[self._random.choice(len(odds), p=odds / odds.sum())]
        if self._is_surveying or has_users_seed:
            return FULL_PALETTE
        if self._is_exploiting and self._happens(_EXPLOITING_FULL_PALETTE_CHANCE):
            return FULL_PALETTE
        return drawn

    def _stay(self, generation: int, rows: int) -> int:
        """Return for how many further generations the run keeps the view."""
        stay = min(generation // _GENERATIONS_A_LONGER_STAY, self._approach.longest_stay)
        return stay * (1 + (rows + STEP_OVERHEAD_ROWS) // _ROWS_A_FURTHER_STAY)
