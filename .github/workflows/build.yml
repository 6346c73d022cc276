name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-latest, macos-15]
        python: ["3.11", "3.x"]  # with the newest, the launcher has to find another
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python installers/launch.py test

  dependencies:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: |
          sudo apt-get update
          cut -d' ' -f2 resources/qt-libraries.txt | xargs sudo apt-get install -y
          pip install uv
      - run: python installers/check_dependencies.py wheels
      - run: python installers/check_dependencies.py lowest

  installers:
    needs: test
    if: github.event_name != 'pull_request'
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-latest, macos-15]
        build: [cpu, cuda]
        exclude:
          - {os: macos-15, build: cuda}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install what Linux needs
        if: runner.os == 'Linux'
        run: |
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet  # room for CUDA
          sudo apt-get update
          cut -d' ' -f2 resources/qt-libraries.txt | xargs sudo apt-get install -y
      - name: Install what Windows needs
        if: runner.os == 'Windows'
        run: choco install nsis --no-progress
      - name: Take in the certificate, if there is one
        if: runner.os != 'Linux'
        env:
          CERTIFICATE: ${{ runner.os == 'Windows' && secrets.WINDOWS_CERTIFICATE || runner.os == 'macOS' && secrets.MACOS_CERTIFICATE || '' }}
          PASSWORD: ${{ secrets.CERTIFICATE_PASSWORD }}
        run: |
          [ -n "$CERTIFICATE" ] || exit 0
          echo "$CERTIFICATE" | base64 --decode > "$RUNNER_TEMP/certificate.p12"
          if [ "$RUNNER_OS" = Windows ]; then
            echo "DERMOTRACE_CERTIFICATE=$RUNNER_TEMP/certificate.p12" >> "$GITHUB_ENV"
          else
            security create-keychain -p build build.keychain
            security default-keychain -s build.keychain
            security set-keychain-settings build.keychain
            security import "$RUNNER_TEMP/certificate.p12" -P "$PASSWORD" -T /usr/bin/codesign
            security set-key-partition-list -S apple-tool:,apple: -s -k build build.keychain
            echo "DERMOTRACE_CERTIFICATE=Developer ID Application" >> "$GITHUB_ENV"
          fi
      - name: Build
        env:
          DERMOTRACE_CERTIFICATE_PASSWORD: ${{ secrets.CERTIFICATE_PASSWORD }}
        run: python installers/build.py ${{ matrix.build == 'cuda' && '--cuda' || '' }}
      - name: Check the CUDA build
        if: matrix.build == 'cuda'
        run: build/frozen-cuda/dist/dermotrace/dermotrace doctor
      - name: Install and check on Linux
        if: matrix.build == 'cpu' && runner.os == 'Linux'
        run: |
          sudo apt-get install -y ./dist/*.deb
          dermotrace doctor
          tar -xf dist/*.tar.xz -C "$RUNNER_TEMP"
          "$RUNNER_TEMP/dermotrace/dermotrace" doctor
      - name: Install and check on Windows
        if: matrix.build == 'cpu' && runner.os == 'Windows'
        shell: pwsh
        run: |
          Start-Process (Get-Item dist/*-setup.exe) -ArgumentList /S -Wait
          & "$env:LOCALAPPDATA/Programs/Dermotrace/dermotrace.exe" doctor
      - name: Mount and check on macOS
        if: runner.os == 'macOS'
        run: |
          hdiutil attach dist/*.dmg
          /Volumes/Dermotrace/Dermotrace.app/Contents/MacOS/dermotrace doctor
      - uses: actions/upload-artifact@v6
        with:
          name: dermotrace-${{ runner.os }}-${{ matrix.build }}
          path: dist/
          compression-level: 0
