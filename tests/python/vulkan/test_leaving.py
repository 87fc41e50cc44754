"""Processes that end with work still running, and workers that cannot use the device."""

import pytest
from simple_kernels import DOUBLE

pytestmark = pytest.mark.once


def test_exit_behind_endless_work_keeps_the_status_and_the_output(python, device):
    if device.info.kind != "cpu":
        pytest.skip("Work that never ends would hold up a GPU for the tests that follow")
    done = python(
        f"""
        import atexit, sys, systems
        import pumice as pm
        kernel = pm.Kernel(pm.Shader({DOUBLE!r}))
        kernel.set(data=pm.Buffer.zeros(64))
        with pm.record() as hours_of_work:
            kernel.dispatch(16, 2**16 - 1, 2**16 - 1)
        hours_of_work.replay()
        atexit.register(print, "from Python")
        systems.C_LIBRARY.puts(b"from C")
        sys.exit(7)
        """,
        status=7,
    )
    assert (sorted(done.stdout.splitlines()), done.stderr) == (["from C", "from Python"], "")


def test_a_worker_thread_may_exit_with_work_queued(python):
    python(
        f"""
        import os, systems, threading
        os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"  # A CPU driver then compiles as it runs.
        import pumice as pm

        def work():
            pm.Kernel(pm.Shader({DOUBLE!r})).run(64, data=pm.Buffer.zeros(64))
            pm.Device().flush()
            systems.C_LIBRARY.exit(7)

        threading.Thread(target=work).start()
        threading.Event().wait()
        """,
        status=7,
    )


@pytest.mark.needs("fork")
def test_a_forked_pool_raises_for_what_needs_the_device(python):
    done = python(f"""
        import multiprocessing, warnings
        import numpy as np, pumice as pm
        warnings.simplefilter("ignore", DeprecationWarning)  # About forking with threads.
        kernel = pm.Kernel(pm.Shader({DOUBLE!r}))
        kernel.set(data=pm.Buffer.zeros(4))

        def dispatch(kernel):
            kernel.dispatch(1)

        def wrap(sampler):
            return sampler.wrap

        with multiprocessing.get_context("fork").Pool(1) as pool:
            for work, thing in [
                (len, pm.Buffer([1, 2])),
                (np.asarray, pm.Texture(size=(2, 2))),
                (wrap, pm.Sampler()),
                (dispatch, kernel),
            ]:
                try:
                    pool.apply_async(work, [thing]).get(60)
                except pm.DeviceError as error:
                    print("spawn" in str(error))
    """)
    assert done.stdout.split() == ["True"] * 4
