"""Checks the exports of formats_test.go with ArviZ and Arrow."""
import sys

import arviz
import numpy as np
import pyarrow.parquet


def coded(variable, iterations):
    return (1e6 * variable + 1e5 * np.arange(1, 4)[:, None] + np.asarray(iterations)) / 7


tree = arviz.from_zarr(sys.argv[1] + "/draws.zarr")
posterior, kept = tree["posterior"], range(3, 102, 2)
b, a = posterior["b"], posterior["a"]
assert b.dims == ("chain", "draw", "b_dim_0", "b_dim_1") and b.shape == (3, 50, 2, 2)
assert list(b.chain) == [1, 2, 3] and list(b.draw) == list(range(1, 51)) and list(b.b_dim_1) == [1, 3]
assert np.isnan(b.sel(b_dim_0=2, b_dim_1=3)).all()
for variable, draws in enumerate([
    posterior["tau.b"], b.sel(b_dim_0=1, b_dim_1=1), b.sel(b_dim_0=1, b_dim_1=3), b.sel(b_dim_0=2, b_dim_1=1),
    posterior["draw_"], a.sel(a_dim_0=10), a.sel(a_dim_0=2),
], 1):
    np.testing.assert_array_equal(draws, coded(variable, kept))
np.testing.assert_array_equal(tree["warmup_posterior"]["tau.b"], coded(1, [1]))
assert list(arviz.summary(tree, var_names="a").index) == ["a[2]", "a[10]"]

table = pyarrow.parquet.read_table(sys.argv[1] + "/draws.parquet").to_pydict()
assert list(table) == [".chain", ".iteration", ".draw", ".burnin", "tau.b", "b[1,1]", "b[1,3]", "b[2,1]", "draw", "a[10]", "a[2]"]
assert table[".chain"] == [1] * 51 + [2] * 51 + [3] * 51 and table[".iteration"] == list(range(1, 52)) * 3
assert table[".draw"] == list(range(1, 154)) and table[".burnin"] == ([1] + [0] * 50) * 3
for variable, name in enumerate(list(table)[4:], 1):
    np.testing.assert_array_equal(table[name], coded(variable, range(1, 102, 2)).ravel())
