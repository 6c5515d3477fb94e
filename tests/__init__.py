"""The folders of tests mirror those of the code.

They are packages, so that files in different folders can share a name, and so that the folder
`inspect` does not hide the standard library's module.
"""

import pytest

# Without this, an assertion that fails in a shared helper would not show its values.
pytest.register_assert_rewrite("tests.support")
