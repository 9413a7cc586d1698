name: Test and build

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 fonts-dejavu-core \
            libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0
      - if: runner.os == 'Windows'
        run: |
          choco install nsis --no-progress
          echo 'C:\Program Files (x86)\NSIS' >>"$GITHUB_PATH"
      - if: runner.os == 'Linux'
        run: python dev.py check
      - run: python dev.py test
      - run: python dev.py package
      # In an archive, since an artifact loses links and permissions.
      - run: tar -czf Cubelens-${{ runner.os }}.tar.gz -C dist ${{ runner.os == 'macOS' && 'Cubelens.app' || '.' }}
      - uses: actions/upload-artifact@v4
        with:
          name: Cubelens-${{ runner.os }}
          path: Cubelens-${{ runner.os }}.tar.gz
