name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  lint-and-test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: make test

  packaging:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          # The last is the default, and the first gets the newest dependencies.
          python-version: |
            3.13
            3.11
      - run: make test-packaging NEWEST=python3.13

  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: cargo test
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: auto
      - name: Install the wheel and run the demo
        run: |
          python -m pip install --upgrade pip dist/*.whl
          python examples/demo.py
      - name: Install the OpenMP runtime that LightGBM needs
        if: runner.os == 'macOS'
        run: brew install libomp
      - name: Test the wheel
        # PyArrow, which the suite needs, has no wheel for Windows on Arm.
        if: matrix.os != 'windows-11-arm'
        run: |
          python -m pip install --group test "$(echo dist/*.whl)[dask,study]"
          python -m pytest --quiet --numprocesses 2 --dist loadgroup
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.os }}
          path: dist
