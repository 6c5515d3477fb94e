"""The UMDA over linear programs: how it counts instructions, and how genes are drawn from it.

A gene is one instruction. In the paper's instruction sets it has a single field, the instruction's
number. In the general set it has four: a register, a function and two operands. If γ evolves, a
gene also has a level, which is the number of its own γ.

Each run has one distribution for each field of a gene, whatever the gene's position in a program.
A ladder holds the cumulative probabilities of a field's choices, each of which is called a rung.
The rule that turns counts into probabilities is in `search/umda.py`. The UMDA always counts. If it
guides, mutation draws from its probabilities. Otherwise all choices are equally likely.
"""

from mwm.core.arrays import Array, Floats, Row, Struct
from mwm.core.machine.jit import helper, inlined, pointer
from mwm.core.search.integers import widen
from mwm.core.search.linear.fields import FIELD_BITS, FIELD_MASK, read_field
from mwm.core.search.linear.layout import Population, Rules, Sampler, genes_of
from mwm.core.search.random_streams import draw_below, uniform
from mwm.core.search.ranks import value_at_rank
from mwm.core.search.umda import probability


@inlined
def _count_program(genes: Row, length: int, rules: Rules, counts: Floats, tally: Array) -> None:
    """Add a program's frequencies to `counts[choice, field]`, with a weight of 1 in each field.

    `tally` is working memory, which holds only zeros before and after.
    """
    _choices, fields = counts.shape
    if fields > 1:
        for position in range(length):
            gene = widen(genes[position])
            for field in range(fields):
                counts[read_field(gene, field), field] += 1.0 / length
        return
    # The paper's sets have few genes, so these are tallied first, and each tally is divided once.
    for position in range(length):
        tally[widen(genes[position])] += 1
    for level in range(rules.levels):
        for instruction in range(rules.set_size):
            gene = level * rules.set_size + instruction
            counts[instruction, 0] += tally[gene] / length
            tally[gene] = 0


@inlined
def count_fittest(
    population: Population, rules: Rules, counts: Floats, tally: Array, spare: Floats
) -> None:
    """Count the `rules.umda_selected` members with the least errors. The earlier win a tie."""
    errors = population.errors
    cutoff = value_at_rank(errors, population.size, rules.umda_selected - 1, spare)
    ties_to_count = rules.umda_selected
    for member in range(population.size):
        ties_to_count -= errors[member] < cutoff
    for member in range(population.size):
        if errors[member] > cutoff:
            continue
        if errors[member] == cutoff:
            if ties_to_count == 0:
                continue
            ties_to_count -= 1
        length = widen(population.lengths[member])
        _count_program(genes_of(population, member), length, rules, counts, tally)


@inlined
def set_ladder(sampler: Sampler, counts: Floats, total: float, rate: float) -> None:
    """Fill the sampler's ladder with the cumulative probabilities that one run's counts give."""
    for field in range(len(sampler.choices)):
        choices = sampler.choices[field]
        cumulative = 0.0
        for choice in range(choices):
            cumulative += probability(counts[choice, field], total, 1.0 / choices, rate)
            sampler.ladder[field, choice] = cumulative


@inlined
def _draw_choice(run: Struct, choices: int, guided: bool, rungs: Row) -> int:
    """Draw one of a field's choices: by its cumulative probabilities `rungs` if guided."""
    if not guided:
        return draw_below(run, choices)
    # The choice is the number of rungs that a random height has passed. Counting needs no branch.
    height = uniform(run)
    choice = 0
    for rung in range(choices - 1):
        choice += height >= rungs[rung]
    return choice


@helper
def draw_genes(
    run: Struct, genes: Row, count: int, rules: Rules, guided: bool, sampler: Sampler
) -> None:
    """Write `count` random genes. If γ evolves, all of its levels are equally likely."""
    first_choices = sampler.choices[0]
    for position in range(count):
        # The first field stands outside the loop, which the paper's sets therefore never enter.
        gene = _draw_choice(run, first_choices, guided, pointer(sampler.ladder, 0))
        for field in range(1, len(sampler.choices)):
            rungs = pointer(sampler.ladder[field], 0)
            choice = _draw_choice(run, sampler.choices[field], guided, rungs)
            gene |= choice << (FIELD_BITS * field)
        if rules.levels > 1:
            gene += rules.set_size * draw_below(run, rules.levels)
        genes[position] = gene


@helper
def mutate_gene(run: Struct, genes: Row, position: int, rules: Rules, sampler: Sampler) -> None:
    """Draw one gene anew. Of a general gene, only one field is drawn, which is chosen at random."""
    fields = len(sampler.choices)
    if fields == 1:
        draw_genes(run, pointer(genes, position), 1, rules, rules.umda_guides, sampler)
        return
    field = draw_below(run, fields)
    rungs = pointer(sampler.ladder[field], 0)
    choice = _draw_choice(run, sampler.choices[field], rules.umda_guides, rungs)
    shift = FIELD_BITS * field
    other_fields = genes[position] & ~(FIELD_MASK << shift)
    genes[position] = other_fields | (choice << shift)
