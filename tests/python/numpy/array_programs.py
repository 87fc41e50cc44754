"""Random array programs, each run on NumPy and on pumice step by step.

The elements are int32, which wraps alike in both, so every result must be exactly equal. As a
script, this runs many: `python array_programs.py FIRST_SEED COUNT`.
"""

import operator
import sys

import numpy as np

import pumice as pm
import pumice.numpy as xp
from pumice import ops

HOST, DEVICE = 0, 1
MODULES = (np, xp)
SHADER = """
@group(0) @binding(0) var<storage, read_write> x: array<i32>;
@group(0) @binding(1) var<storage, read> y: array<i32>;
@compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {
    x[id.x] = x[id.x] * 3 + y[id.x] + i32(id.x);
}"""
BINARY = (operator.add, operator.sub, operator.mul, operator.xor)
IN_PLACE = (operator.iadd, operator.isub, operator.imul)


class Program:
    """A variable is a pair of arrays. An expression or a statement is a function of the side."""

    def __init__(self, seed, kernel):
        self.rng = np.random.default_rng(seed)
        self.kernel = kernel
        self.variables = []
        self.repeatable = []
        self.log = []

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def chance(self, probability):
        return self.rng.random() < probability

    def data(self, shape):
        return self.rng.integers(-99, 100, shape).astype(np.int32)

    def shape(self):
        if self.chance(0.06):  # Long enough for a reduction to be split.
            return self.pick([(5000,), (3, 2500), (2500, 3)])
        return tuple(int(n) for n in self.rng.integers(2, 8, self.pick([1, 2, 2, 2, 3])))

    def keep(self, expression):
        host = np.asarray(expression(HOST))
        self.variables.append((host, expression(DEVICE)))

    def piece(self, length, wanted):
        """A slice of `wanted` elements of an axis, with any step."""
        most = max(1, min(3, (length - 1) // max(wanted - 1, 1)))
        step = int(self.rng.integers(1, most + 1))
        reach = (wanted - 1) * step
        first = int(self.rng.integers(length - reach))
        if self.chance(0.15):
            return slice(first + reach, first - 1 if first else None, -step)
        return slice(first, first + reach + 1, step)

    def view(self, pair=None):
        pair = pair or self.pick(self.variables)
        key = [
            slice(None)
            if self.chance(0.4) or n == 0
            else int(self.rng.integers(-n, n))
            if self.chance(0.25)
            else self.piece(n, int(self.rng.integers(1, n + 1)))
            for n in pair[HOST].shape
        ]
        transposed = self.chance(0.2)

        def expression(side):
            part = pair[side][(*key, ...)]
            return part.T if transposed else part

        return expression

    def operand(self, shape, near=None):
        """A view of some variable that broadcasts to `shape`, preferably of `near`."""
        pair = near if near and self.chance(0.6) else self.pick(self.variables)
        order = [int(axis) for axis in self.rng.permutation(pair[HOST].ndim)]
        if self.chance(0.7):
            order.sort()
        lengths = [pair[HOST].shape[axis] for axis in order]
        key = []
        while len(lengths) > len(shape):
            key.append(int(self.rng.integers(lengths.pop(0))))
        for length, wanted in zip(lengths, shape[len(shape) - len(lengths) :], strict=True):
            key.append(self.piece(length, wanted if wanted <= length else 1))
        return lambda side: pair[side].transpose(order)[(*key, ...)]

    def expression(self, shape, near=None, depth=2):
        if depth == 0 or self.chance(0.25):
            return self.operand(shape, near)
        a = self.expression(shape, near, depth - 1)
        choice = self.rng.random()
        if choice < 0.25:
            number, function = int(self.rng.integers(-9, 10)), self.pick(BINARY)
            return lambda side: function(a(side), number)
        if choice < 0.45 and shape:
            return self.reduction(a, shape, int(self.rng.integers(len(shape))), keepdims=True)
        b = self.expression(shape, near, depth - 1)
        if choice < 0.52:
            return lambda side: MODULES[side].where(a(side) > 0, a(side), b(side))
        function = self.pick(BINARY)
        return lambda side: function(a(side), b(side))

    def reduction(self, expression, shape, axis, keepdims):
        name = self.pick(["sum", "sum", "max", "argmin"])

        def reduced(side):
            m = MODULES[side]
            whole = m.broadcast_to(expression(side), shape)
            options = {"dtype": np.int32} if name == "sum" else {}
            if name == "argmin" and not pm.Device().info.has("shaderInt64"):
                return m.min(whole, axis=axis, keepdims=keepdims)
            return getattr(m, name)(whole, axis=axis, keepdims=keepdims, **options).astype(np.int32)

        return reduced

    def target(self):
        pair = self.pick(self.variables)
        view = self.view(pair)
        return view, view(HOST).shape, pair

    # Statements, which can also be recorded or run again.

    def assign(self):
        view, shape, pair = self.target()
        value = self.expression(shape, pair)

        def statement(side):
            # NumPy's assignment does not allow for every kind of overlap.
            view(side)[...] = np.array(value(side)) if side == HOST else value(side)

        return statement

    def update(self):
        view, shape, pair = self.target()
        value, function = self.expression(shape, pair), self.pick(IN_PLACE)
        return lambda side: function(view(side), value(side))

    def fill_where(self):
        view, shape, pair = self.target()
        value, number = self.expression(shape, pair, 1), int(self.rng.integers(-9, 10))

        def statement(side):
            view(side)[MODULES[side].broadcast_to(value(side) > 0, shape)] = number

        return statement

    def scatter(self):
        pair = self.pick([pair for pair in self.variables if pair[HOST].ndim])
        length, *rest = pair[HOST].shape
        indices = self.rng.integers(-length, length, 4).astype(np.int32)
        indices = (indices, xp.asarray(indices))
        value, adds = self.expression((4, *rest), pair, 1), self.chance(0.5)

        def statement(side):
            values = np.array(value(side)) if side == HOST else value(side)
            if adds:
                MODULES[side].add.at(pair[side], indices[side], values)
            else:
                pair[side][indices[side]] = values

        return statement

    def run_kernel(self):
        view, shape, _ = self.target()
        given = self.data(int(np.prod(shape)))
        y = (given, xp.asarray(given))
        self.variables.append(y)
        kernel = self.kernel.clone()
        kernel.set(x=view(DEVICE), y=y[DEVICE])

        def statement(side):
            if side == DEVICE:
                kernel.run(given.size)
            else:
                x = view(HOST)
                x[...] = x * 3 + (y[HOST] + np.arange(given.size, dtype=np.int32)).reshape(shape)

        return statement

    def statement(self):
        kinds = [self.assign] * 4 + [self.update] * 4 + [self.fill_where, self.scatter]
        kind = self.pick([*kinds, self.run_kernel, self.run_kernel])
        self.log.append(kind.__name__)
        return kind()

    # Steps.

    def create(self):
        shape, choice = self.shape(), self.rng.random()
        if choice < 0.15:
            self.keep(lambda side: MODULES[side].full(shape, 7, dtype=np.int32))
        elif choice < 0.3:
            count = int(np.prod(shape))
            self.keep(lambda side: MODULES[side].arange(count, dtype=np.int32).reshape(shape))
        else:
            data = self.data(shape)
            self.keep(lambda side: pm.Buffer(data) if side == DEVICE else data)

    def compute(self):
        _, shape, pair = self.target()
        value = self.expression(shape, pair)
        if shape and self.chance(0.25):
            value = self.reduction(value, shape, int(self.rng.integers(len(shape))), keepdims=False)
        # The copy has rows in order on both sides, and is an array even with no dimensions.
        self.keep(lambda side: MODULES[side].array(value(side), order="C")[...])

    def keep_view(self):
        self.keep(self.view())

    def gather(self):
        pair = self.pick([pair for pair in self.variables if pair[HOST].ndim])
        length = len(pair[HOST])
        positions = self.expression((3,), depth=1)
        self.keep(
            lambda side: MODULES[side].array(
                pair[side][MODULES[side].reshape(positions(side) % length, (-1,))], order="C"
            )
        )

    def read_element(self):
        pair = self.pick(self.variables)
        key = tuple(int(self.rng.integers(n)) for n in pair[HOST].shape)
        elements = [pair[side][key] for side in (HOST, DEVICE)]
        self.execute()
        assert elements[DEVICE] == elements[HOST]

    def execute(self):
        statement = self.statement()
        self.repeatable.append(statement)
        statement(HOST)
        statement(DEVICE)

    def repeat(self):
        if self.repeatable:
            statement = self.pick(self.repeatable)
            statement(HOST)
            statement(DEVICE)

    def record(self):
        statements = [self.statement() for _ in range(self.rng.integers(1, 4))]
        with pm.record() as graph:
            for statement in statements:
                statement(DEVICE)
        times = int(self.rng.integers(1, 3))

        def replay(side):
            if side == DEVICE:
                graph.replay(times)
            else:
                for statement in statements * times:
                    statement(HOST)

        self.repeatable += [replay, replay]

    def transfer(self):
        view, shape, _ = self.target()
        choice, data = self.rng.random(), self.data(shape)
        if choice < 0.2:
            view(DEVICE).clear()
            data = 0
        elif choice < 0.4:
            view(DEVICE).copy_from(pm.Buffer(data))
        else:
            view(DEVICE).write(data)
        view(HOST)[...] = data

    def scan(self):
        view = self.view()
        sums = np.cumsum(view(HOST), dtype=np.int32)
        self.keep(lambda side: ops.scan(view(DEVICE)) if side == DEVICE else sums)

    def drop(self):
        if len(self.variables) > 3:
            self.variables.pop(self.rng.integers(1, len(self.variables)))

    def check(self, pair=None):
        view = self.view(pair) if pair is None else pair.__getitem__
        np.testing.assert_array_equal(view(DEVICE).numpy(), view(HOST), strict=True)

    def run(self):
        self.create()
        self.create()
        steps = [self.compute] * 5 + [self.execute] * 5 + [self.keep_view, self.repeat] * 2
        steps += [self.create, self.gather, self.read_element, self.record, self.transfer]
        steps += [self.scan, self.drop, self.drop, self.check]
        for _ in range(self.rng.integers(4, 14)):
            step = self.pick(steps)
            self.log.append(step.__name__)
            step()
        for index in self.rng.permutation(len(self.variables)):
            self.check(self.variables[index])


def run_programs(seeds):
    kernel = pm.Kernel(pm.Shader(SHADER))
    for seed in seeds:
        program = Program(seed, kernel)
        try:
            with np.errstate(over="ignore"):
                program.run()
        except Exception as error:
            error.add_note(f"In program {seed}: {', '.join(program.log)}")
            raise


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    run_programs(range(first, first + count))
    print(f"{count} programs from seed {first} agree with NumPy on {pm.Device().name}.")
