"""Device time by kernel."""

import itertools
import json

import numpy as np
import pytest
from helpers import anew, words
from numpy.testing import assert_array_equal
from simple_kernels import SLOW, in_place

import pumice as pm

COUNT = in_place("data[i] = data[i] * 3u + 1u;", "u32")


def named(name, source=COUNT, device=None):
    kernel = pm.Kernel(pm.Shader(source, name=name), device=device)
    kernel.set(data=pm.Buffer.zeros(64, "u4", device))
    return kernel


def calls(entries):
    return {entry.name: entry.calls for entry in entries}


def test_each_kernel_gets_its_own_calls_and_time():
    quick, slow = named("quick.wgsl"), named("slow.wgsl", SLOW)
    counts, target = pm.Buffer(np.uint32([1, 1, 1])), pm.Texture(size=(4, 4))
    red = pm.Shader("@fragment fn main() -> @location(0) vec4f { return vec4f(1); }", name="r.wgsl")
    quick.dispatch(1)
    with pm.Timer() as timer, pm.profile() as profile:
        for _ in range(300):
            quick.dispatch(1)
        slow.dispatch(1)
        slow.dispatch_indirect(counts)
        pm.draw(red, target, clear=False)
        target.fill(0)
    quick.dispatch(1)
    kernels = profile.kernels
    expected = {"quick.wgsl:main": 300, "slow.wgsl:main": 2, "check_counts": 1, "r.wgsl": 1}
    assert calls(kernels) == expected
    assert calls(profile.transfers) == {"clear texture": 1}
    seconds = [entry.seconds for entry in kernels]
    assert seconds == sorted(seconds, reverse=True)
    assert 0 < sum(seconds) <= timer.seconds
    lines = str(profile).splitlines()
    assert [line.split()[-1] for line in lines[1:5]] == [entry.name for entry in kernels]
    assert "clear texture" in lines[6]


def test_graphs_that_were_recorded_earlier_count_by_kernel(rng):
    start = words(rng, 64)
    data, first, second = pm.Buffer(start), named("a.wgsl"), named("b.wgsl")
    with pm.record() as inner:
        scratch = pm.Buffer.zeros(64, "u4")
        first.run(64, data=scratch)
        first.run(64, data=data)
    with pm.record() as outer:
        second.run(64, data=data)
        inner.replay(70)
    with pm.profile() as profile:
        with pm.record():
            second.dispatch(1)
        outer.replay(2)
        inner.replay()
        second.dispatch(1)
    outer.replay()
    assert calls(profile.kernels) == {"a.wgsl:main": 282, "b.wgsl:main": 3}
    assert calls(profile.transfers) == {"clear buffer": 141}
    for _ in range(3 * 71 + 2):
        start = start * 3 + 1
    assert_array_equal(data.numpy(), start)
    assert (scratch.numpy() == 1).all()


def test_profiles_nest_and_may_be_of_one_device():
    other = anew()
    here, there = named("here.wgsl"), named("there.wgsl", device=other)
    with pm.profile() as everything:
        here.dispatch(1)
        assert calls(everything.kernels) == {"here.wgsl:main": 1}
        with pm.profile(other) as part:
            here.dispatch(1)
            there.dispatch(1)
        there.dispatch(1)
    assert calls(everything.kernels) == {"here.wgsl:main": 2, "there.wgsl:main": 2}
    assert calls(part.kernels) == {"there.wgsl:main": 1}


def test_the_times_outlast_the_kernel_and_the_device():
    with pm.profile() as profile:
        named("gone.wgsl", device=anew()).dispatch(1)
    assert calls(profile.kernels) == {"gone.wgsl:main": 1}


def test_an_exception_stops_the_profile():
    kernel = named("a.wgsl")
    with pytest.raises(KeyError), pm.profile() as profile:
        raise KeyError
    kernel.dispatch(1)
    assert profile.kernels == []
    assert "No work" in str(profile)
    with pytest.raises(pm.Error, match="start a profile"), pm.record():
        pm.profile()


def test_the_trace_is_json_with_each_call_in_order(tmp_path):
    name = 'a "b" \\ \t é.wgsl'
    kernel, buffer = named(name), pm.Buffer(size=64)
    with pm.profile() as profile:
        for _ in range(5):
            kernel.dispatch(1)
        buffer.clear()
    profile.save(tmp_path / "trace.json")
    trace = json.loads((tmp_path / "trace.json").read_bytes())
    events = [event for event in trace["traceEvents"] if event["ph"] == "X"]
    assert [event["name"] for event in events] == [f"{name}:main"] * 5 + ["clear buffer"]
    for before, after in itertools.pairwise(events):
        assert before["ts"] + before["dur"] <= after["ts"] + 0.002
    total = sum(event["dur"] for event in events[:5])
    assert total == pytest.approx(profile.kernels[0].seconds * 1e6, abs=0.01)
    with pytest.raises(pm.Error, match="missing"):
        profile.save(tmp_path / "missing" / "trace.json")
