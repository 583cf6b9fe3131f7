name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
      - run: make demo

  sanitizers:
    runs-on: ubuntu-latest
    # A fixed clang, since the build has to suit the sanitizers' runtime that atheris brings.
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: apt-get update -qq && apt-get install -y -qq clang
      - run: make sanitize
        env:
          CI: "" # this job has no cross compiler, so the ARM tests may be skipped
      - run: make fuzz ARGS="--seconds 60"
