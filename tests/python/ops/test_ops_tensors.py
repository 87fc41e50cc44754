"""ops on other libraries' tensors."""

import numpy as np
import pytest
from helpers import HostTensor, library, traffic
from numpy.testing import assert_array_equal

import pumice as pm
from pumice import ops

pytestmark = pytest.mark.once


def results_for(tensor, x):
    """Pairs of what an op gives for tensors, and what it should. `x` holds small whole numbers."""
    flat = x.ravel()
    order = np.argsort(x[0], kind="stable")
    return [
        (ops.reduce(tensor(x)), x.sum()),
        (ops.scan(tensor(flat)), flat.cumsum()),
        (ops.sort(tensor(x[0]), tensor(x))[1], x[order]),
        (ops.matmul(tensor(x), tensor(x)), x @ x),
        (ops.box_blur(tensor(x), 2), ops.box_blur(x, 2)),
    ]


@pytest.fixture
def x(rng):
    return rng.integers(-9, 10, (40, 40)).astype(np.float32)


@pytest.mark.not_on("lavapipe-16", "the driver crashes on the blur's imageLoad")
def test_host_tensors_give_arrays(x):
    for result, expected in results_for(HostTensor, x):
        assert isinstance(result, np.ndarray | np.generic)
        assert_array_equal(result, expected)


def test_an_array_is_not_frozen_into_a_graph(x):
    with pytest.raises(pm.Error, match="'a' would be copied once"), pm.record():
        ops.matmul(x, pm.Buffer(x), pm.Buffer(x))


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_cuda_tensors_give_buffers(x, name, shared):
    module = library(name)

    def tensor(array):
        view = module.from_dlpack(pm.Buffer(array))
        return view if shared else view + 0

    for result, expected in results_for(tensor, x):
        assert isinstance(result, pm.Buffer)
        assert_array_equal(result.numpy(), expected)


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_a_product_of_cuda_tensors_never_visits_the_host(x, name):
    module = library(name)
    a = module.from_dlpack(pm.Buffer(x))
    out = module.from_dlpack(pm.Buffer.zeros(x.shape, x.dtype))
    before = traffic()
    assert ops.matmul(a, a + 1, out, "value + c[row][column]", bind={"c": a * 2}) is out
    assert traffic() == before
    assert_array_equal(out.tolist(), x @ (x + 1) + 2 * x)
    with pytest.raises(pm.BindingError, match="'out' must be a Buffer"):
        ops.matmul(a, a, out=a + 0)
