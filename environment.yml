# The toolchain and libraries that ./dev builds with, all from conda-forge.
name: pumice
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - ccache
  - rust
  - nanobind
  - scikit-build-core
  - mesa-lavapipe
  - libvulkan-loader
  - libvulkan-headers
  - vulkan-validation-layers
  - vulkan-memory-allocator
  - glslang
  - spirv-tools
  - spirv-headers
  - cli11
  - nlohmann_json
  - xxhash
  - dlpack
  - gtest
  - glfw
  - clang-tools=22
  - clang-22  # For the fuzzers, and for its built-in headers, which clang-tidy needs.
  - compiler-rt22
  - ruff
  - mypy
  - pytest
  - hypothesis
  - numpy
  - ml_dtypes
  - pillow
  - dask
  - zarr
  - auditwheel
  - patchelf
  # Slang's library has these built in, and comes without their licences.
  - cmark-gfm
  - fast_float
  - lz4-c
  - miniz
  - unordered_dense
