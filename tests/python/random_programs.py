"""Random programs of dispatches, writes, copies and reads, run beside a NumPy model.

As a script, it runs one seed and prints how many faults the results and the validation showed.
"""

import sys

import numpy as np

import pumice as pm

LENGTH = 4096

SHADER = pm.Shader("""
struct Step { turn: u32, scale: u32 }
@group(0) @binding(0) var<uniform> step: Step;
@group(0) @binding(1) var<storage, read> a: array<u32>;
@group(0) @binding(2) var<storage, read> b: array<u32>;
@group(0) @binding(3) var<storage, read_write> out: array<u32>;

// Each thread reads what threads of other groups wrote, so a missing barrier shows.
@compute @workgroup_size(64)
fn blend(@builtin(global_invocation_id) id: vec3u) {
    out[id.x] = a[(id.x + step.turn) % arrayLength(&a)] * step.scale + b[id.x];
}

@compute @workgroup_size(64)
fn stir(@builtin(global_invocation_id) id: vec3u) {
    out[id.x] = out[id.x] * step.scale + step.turn;
}
""")


class Program:
    def __init__(self, seed, device):
        self.rng = np.random.default_rng(seed)
        self.device = device
        self.blend_kernel = pm.Kernel(SHADER, "blend", device=device)
        self.stir_kernel = pm.Kernel(SHADER, "stir", device=device)
        self.model = [self.numbers(LENGTH) for _ in range(5)]
        self.buffers = [pm.Buffer(values, device=device) for values in self.model]
        self.counts = pm.Buffer.zeros(3, np.uint32, device=device)
        self.futures = []
        self.wrong = 0

    def numbers(self, count):
        return self.rng.integers(2**32, size=count, dtype=np.uint32)

    def pick(self, count):
        return self.rng.choice(len(self.model), count, replace=False)

    def step(self):
        return {"turn": int(self.rng.integers(LENGTH)), "scale": int(self.numbers(1)[0]) | 1}

    def part(self):
        first, last = sorted(self.rng.integers(LENGTH + 1, size=2))
        return slice(int(first), int(last), int(self.rng.choice([1, 1, 37])))

    def expect(self, actual, expected):
        self.wrong += not np.array_equal(actual, expected)

    def blended(self, a, b, step):
        return np.roll(a, -step["turn"]) * np.uint32(step["scale"]) + b

    def blend(self):
        (a, b, out), step = self.pick(3), self.step()
        buffers = self.buffers
        self.blend_kernel.run(LENGTH, a=buffers[a], b=buffers[b], out=buffers[out], step=step)

        def apply():
            self.model[out] = self.blended(self.model[a], self.model[b], step)

        return apply

    def stir(self, indirect=False):
        (out,), step = self.pick(1), self.step()
        groups = int(self.rng.integers(LENGTH // 64 + 1))
        self.stir_kernel.set(out=self.buffers[out], step=step)
        if indirect:
            self.counts.write([groups, 1, 1])
            self.stir_kernel.dispatch_indirect(self.counts)
        else:
            self.stir_kernel.dispatch(groups)

        def apply():
            stirred = self.model[out][: groups * 64]
            stirred[:] = stirred * np.uint32(step["scale"]) + np.uint32(step["turn"])

        return apply

    def copy(self):
        source, target = self.pick(2)
        self.buffers[target].copy_from(self.buffers[source])
        return lambda: self.model[target].__setitem__(..., self.model[source])

    def stir_indirectly(self):
        return self.stir(indirect=True)

    def blend_with_host_arrays(self):
        (a,), step = self.pick(1), self.step()
        b, out = self.numbers(LENGTH), self.numbers(LENGTH)
        self.blend_kernel.run(LENGTH, a=self.buffers[a], b=b, out=out, step=step)
        self.expect(out, self.blended(self.model[a], b, step))

    def write(self):
        (target,), part = self.pick(1), self.part()
        values = self.numbers(len(self.model[target][part]))
        self.buffers[target][part] = self.model[target][part] = values

    def clear(self):
        (target,), part = self.pick(1), self.part()
        # By the byte, since a fill takes only whole words.
        self.buffers[target].as_bytes().slice(part.start, part.stop - part.start).clear()
        self.model[target].view(np.uint8)[part.start : part.stop] = 0

    def replace(self):
        """The new Buffer takes the memory of the old one, which may still be in use."""
        (target,) = self.pick(1)
        self.buffers[target] = None
        self.model[target] = self.numbers(LENGTH)
        self.buffers[target] = pm.Buffer(self.model[target], device=self.device)

    def read(self):
        (source,), part = self.pick(1), self.part()
        self.expect(self.buffers[source][part], self.model[source][part])

    def read_later(self):
        (source,) = self.pick(1)
        self.futures.append((self.buffers[source].read_async(), self.model[source].copy()))

    def replay(self):
        with pm.record(device=self.device) as graph:
            effects = [self.rng.choice([self.blend, self.stir, self.copy])() for _ in range(4)]
        for _ in range(2):
            graph.replay()
            for effect in effects:
                effect()
            self.write()

    def run(self, length, indirect=True):
        """Returns how many reads were wrong."""
        steps = [self.blend] * 8 + [self.stir] * 4 + [self.write] * 2
        steps += [self.copy, self.blend_with_host_arrays, self.clear]
        steps += [self.stir_indirectly] * indirect
        steps += [self.replace, self.read, self.read_later, self.replay, self.device.flush]
        for _ in range(length):
            if effect := self.rng.choice(steps)():
                effect()
        for future, expected in self.futures:
            self.expect(future.result(), expected)
        for buffer, expected in zip(self.buffers, self.model, strict=True):
            self.expect(buffer.numpy(), expected)
        return self.wrong


if __name__ == "__main__":
    # With barriers out, an indirect dispatch could read stale counts, and run for days.
    wrong = Program(int(sys.argv[1]), pm.Device()).run(200, indirect=False)
    print(wrong + pm.validation_messages())
