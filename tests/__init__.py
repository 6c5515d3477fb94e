"""The folders of tests mirror those of the code.

They are packages, so that files in different folders can share a name, and so that the folder
`inspect` does not hide the standard library's module.
"""

import gc
import os

import pytest

# The tests' workers already use every processor, so OpenBLAS's threads would only spin and wait.
# This must come before NumPy is imported. The processes that the tests start inherit it.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# By default Python looks for garbage after every 700 new objects. Numba, Textual and Matplotlib
# make millions.
gc.set_threshold(50_000)

# Without this, an assertion that fails in a shared helper would not show its values.
pytest.register_assert_rewrite("tests.support")
