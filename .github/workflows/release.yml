# NOT YET RUN: this workflow has only been checked with actionlint.
#
# Builds the release files on a native runner for each target, and keeps them as artifacts. It publishes nothing.
name: Release files

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0

      - name: Build
        run: python scripts/release --target ${{ matrix.target }}

      - name: Install in every way
        if: runner.os != 'Windows'
        run: python scripts/check-install dist

      - name: Install from npm's file, and run a hook in Windows PowerShell 5 and in Git Bash
        if: runner.os == 'Windows'
        run: |
          export WELLWORN_HOME="$RUNNER_TEMP/data" CLAUDE_CONFIG_DIR="$RUNNER_TEMP/claude"
          npm install --global ./dist/wellworn-windows-x64-*.tgz
          wellworn learn examples/history --reviewer none
          wellworn approve set-tz-for-npm-test
          wellworn setup claude-code --yes
          line=$(jq -j '.hooks.UserPromptSubmit[0].hooks[0].command' "$CLAUDE_CONFIG_DIR/settings.json")
          event() { jq -n --arg id "$1" '{hook_event_name: "UserPromptSubmit", session_id: $id, prompt: "Use set-tz-for-npm-test."}'; }
          event 1 | powershell -NoProfile -NonInteractive -Command "$line" | grep 'TZ=UTC npm test'
          event 2 | bash -c "$line" | grep 'TZ=UTC npm test'

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error
