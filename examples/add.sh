#!/bin/sh
# Adds two .npy files on the device, through each entry point of add.wgsl. Writes to the
# current folder.
set -e
shader=$(dirname "$0")/add.wgsl

python -c "
import numpy as np
for name in 'ab':
    np.save(name, np.random.default_rng().integers(-1000, 1000, (3200, 3200), dtype=np.int32))"

pumice run "$shader" --entry tiles --threads 3200,3200 --set dims.x=3200 --set dims.y=3200 \
    --in a=a.npy --in b=b.npy --out c=tiles.npy
pumice run "$shader" --entry cells --groups 10240000 \
    --in a=a.npy --in b=b.npy --out c=cells.npy

python -c "
import numpy as np
for name in 'tiles', 'cells':
    assert np.array_equal(np.load(name + '.npy'), np.load('a.npy') + np.load('b.npy'))
    print(name, 'agrees with NumPy')"
