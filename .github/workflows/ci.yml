name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, python: "3.14" }
          - { runner: ubuntu-24.04, python: "3.15" }
          - { runner: ubuntu-24.04-arm, python: "3.15" }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/run

  sanitize:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: make sanitize

  # One wheel of each other kind, built and tested as in a release.
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, build: cp314t-manylinux_x86_64 }
          - { runner: macos-15, build: cp315-macosx_arm64 }
          - { runner: macos-15-intel, build: cp315-macosx_x86_64 }
          - { runner: windows-2025, build: cp315-win_amd64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - run: pipx run "cibuildwheel~=4.4" --only ${{ matrix.build }}
