"""The formula search: it looks for a short formula that explains a table.

The work is split between *runs*, which propose many formulas quickly and roughly, and a *judge*,
which fits a few of them with care. Together they are an *explorer*. A generation goes like this:

1. Each run has a *view* of the problem: a sample of the rows, with the target transformed, for
   example to its logarithm. Many laws are a plain sum of terms in some view. A run whose view has
   had its time gets a *plan* for a new one, chosen at random in the light of what has worked.
2. The runs anneal sums of terms in their views, in compiled code and in parallel. Each keeps the
   best sum of each size in its *archive*.
3. The new sums that look promising are the *finds*. Each is turned back into a formula for the
   target, and is simplified to a `Tree`. This is the one way in to the judge.
4. The judge fits the tree's numbers to the target itself, and prunes what the rows do not support.
   It ranks formulas by their *description length*: the nats that it takes to write down the formula
   and then its residuals. It keeps the best of each size in its *pool*.
5. The pool and the user's own models make the *front* that is shown. This is the one way out.

Judging is paid for in counted work and never in time, so a seed gives one history.

| Step | File | Job |
|---|---|---|
| | `search.py` | The arm as the driver sees it, and the user's own models. Read it first. |
| | `settings.py` | The arm's settings |
| | `explorer.py` | The runs and their judge, through one generation |
| | `checkpoint.py` | What a checkpoint keeps of an explorer |
| | `groups.py` | One form for several groups of rows, from several explorers |
| 1 | `planning.py`, `columns.py` | Choosing a run's next view, and its inputs |
| 1 | `views.py`, `transforms.py` | A view's rows, target and weights |
| 1 | `palettes.py` | The functions that a view's terms are made of |
| 2 | `kernels/` | The annealing, and the judge's least squares |
| 3 | `finds.py` | Which sums of terms are worth judging |
| 3 | `proposals.py`, `conversions.py` | From a sum of terms to a formula, and back to seed a run |
| 4 | `judge.py`, `pool.py` | What is fitted, pruned and kept |
| 4 | `tree.py` | A formula as the judge holds it |
| 4 | `evidence.py`, `costs.py`, `wildness.py` | The description length |
| 4 | `pruning.py`, `snapping.py` | Shortening a formula |
| 4 | `planes.py` | The linear formulas that the judge starts with |
| 5 | `front.py` | The front, and the recommended formula |

The algebra that simplifies and rewrites formulas is in `core/formula/`, and the likelihood of the
residuals is in `core/fitting/`. A tuning number is at the top of the file that uses it, and
`benchmarks/laws.py` measures what a change to one does.
"""
