"""These marks decide which of pytest's workers runs a test."""

import pytest

# These tests compile kernels that no other test uses. One worker starts with them all, while the
# other compiles the usual kernels. Otherwise both workers would compile the usual ones at once.
OWN_KERNELS = pytest.mark.xdist_group("own-kernels")
