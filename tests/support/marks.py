"""These marks decide which of pytest's workers runs a test."""

import pytest

# These tests compile kernels that no other test uses. One worker starts with them all, while
# another compiles the usual kernels. So both cores are busy from the start.
OWN_KERNELS = pytest.mark.xdist_group("own-kernels")
