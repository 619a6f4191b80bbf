# actionlint accepts this file. It has never run. `.ci/run` is the whole suite, on Debian.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # As a new user's machine is: Ubuntu denies user namespaces, and macOS has none.
  install:
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
        os: [ubuntu-24.04, macos-15]
        include:
          - {os: ubuntu-24.04, sandbox: Landlock}
          - {os: macos-15, sandbox: Seatbelt}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: ${{ matrix.python }}
      - run: pipx install --python "$PYTHON" .
        env:
          PYTHON: ${{ steps.python.outputs.python-path }}
      - name: The sandbox passes its self-test
        run: |
          liza doctor | tee doctor.txt
          grep -q "$SANDBOX works" doctor.txt
        env:
          SANDBOX: ${{ matrix.sandbox }}
      - run: liza demo

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install bubblewrap, and allow it user namespaces as `liza doctor` advises
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap git-crypt git-lfs
          echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap
          sudo apparmor_parser -r /etc/apparmor.d/bwrap
      - run: make lint test
