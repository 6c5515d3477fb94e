"""The tuning numbers of the annealing: how often each move is made, and how hard it is judged."""

# A step: the chances to drop a term, and then a second one.
DROP, DROP_ANOTHER = 0.8, 0.12
# A new term is invented, or else a mutant of the dropped one, or else of any.
INVENT, FROM_DROPPED, FROM_DONOR = 0.25, 0.7, 0.1
LOGGED, FLIP_LOGGED = 0.65, 0.05
# The chances to tune a term that was not screened as one of the best, and to tune all together.
WILD_CARD, TUNE_KEPT, TUNE_OTHER = 0.6, 0.5, 0.03
TUNING_ROUNDS = 3
# A chain's start: a low cap on its size, or the best model so far.
SMALL_CAP, FROM_ARCHIVE = 0.5, 0.3
FIRST_TEMPERATURE, FIRST_PARSIMONY, FIRST_ACCEPTANCE = 0.01, 0.01, 0.3
# What a constant counts for beside an operation.
CONSTANT_WEIGHT = 0.7
# Mutations of a subexpression, as cumulative odds.
REPLACE, HOIST, SWAP_OPERATOR, COMBINE, WRAP, FOLD = 0.1, 0.22, 0.28, 0.58, 0.95, 1.0
# A leaf that is picked has its monomial changed this often.
CHANGE_LEAF = 0.55
# A term adds nothing when less than this share of its square lies outside the others' span.
DEPENDENT = 1e-14
# A loss this small is rounding.
FLOOR = 1e-25
# A larger power of a sum only imitates an exponential.
MOST_EXPONENT = 6.5
