"""The compiled part of the formula search: simulated annealing over sums of terms.

The search does not fit the target directly. It fits a *view* of it, which is the target after a
transform such as a logarithm or a reciprocal, on a sample of the rows. Many laws are a plain sum in
some view: the logarithm of a product is one. In the folder above, `views.py` prepares a view, and
`proposals.py` turns what is found in it back into a formula for the target.

A *term* is a small expression in the inputs, such as x·z² or exp(−0.3·x). A *sum* is some
terms, each times a coefficient, plus the view's *fixed columns*. Those are the intercept and, in a
view of the logarithm, the inputs' logarithms. The code calls a sum `term_sum`. Linear least squares
gives the coefficients at once. So the search has only to find the terms, and the constants inside
them, such as the −0.3.

A *chain* holds one sum and changes it a step at a time:

1. It usually drops a term, and sometimes two. If that alone improves the sum, it goes to 5.
2. It makes a *brood* of new terms. Some are invented, and the others are mutants of known terms.
3. It *screens* each of them: it works out what the loss would be if that term joined the sum with
   its constants as they are. That takes only a few dot products, so a brood can be large.
4. It tunes the constants of up to three *finalists* of the brood, and adds the best to the sum.
5. It accepts the new sum if its *energy* is lower, and otherwise with a chance that falls as the
   energy rises. This is the Metropolis rule. The energy is the logarithm of the loss plus a price
   for the sum's size.

A chain accepts fewer bad steps as it ages, and starts afresh when its life is over. Each run has
several chains, which share one *archive*: the best sum of each size that they have met. The
archive is the result of the annealing. Outside the kernels, a judge refits its sums on the target
and decides which to show.

A view also has a *donor*, which holds the terms of a good formula that was found earlier. Chains
may start from it and borrow its parts.

| File | Job |
|---|---|
| `layout.py` | How terms, sums, chains and working memory are stored. Read it first. |
| `annealing.py` | A chain's start and its steps |
| `brood.py` | Making and screening a brood, and adding its best term |
| `sums.py` | A sum's energy, copying a sum, and the archive |
| `variation.py` | Inventing and mutating a term, by the moves of the next four files |
| `leaves.py` | Moves on a leaf, which is a product of powers of inputs |
| `wrapping.py` | Moves that apply a function |
| `combining.py` | Moves that join a new operand to an expression |
| `crossover.py` | The move that borrows a part of a known term |
| `draws.py`, `editing.py` | The random choices and the edits that moves are made of |
| `terms.py`, `poles.py` | A term's values and size, and the proof that it has no pole |
| `least_squares.py` | A sum's coefficients, and screening |
| `inner_constants.py` | Tuning the constants inside terms |
| `refit.py` | The judge's fit of a whole formula, which is no part of the annealing |

Numba compiles all of this, and nothing here may allocate memory. So a function writes its result
into a record or a row that it is given. The order of the random draws decides the history that a
seed gives.
"""
