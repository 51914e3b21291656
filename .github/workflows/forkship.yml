# Written by `forkship ci`. Change `workflow:` in forkship.yaml, and run it again.
name: "llama-kv"

on:
  push:
    branches: ["main", "master"]
    tags: ["v[0-9]*", "[0-9]*"]
  pull_request:
  workflow_dispatch:
  schedule:
    - cron: "23 3 * * *"

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash
    working-directory: "."

env:
  FORKSHIP_FROM: "./"
  PINNED_VERSIONS: "requirements.txt"
  ARTIFACTS_FOLDER: "artifacts"

jobs:
  plan:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    outputs:
      jobs: ${{ steps.matrix.outputs.jobs }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd  # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405  # v6.2.0
        with:
          python-version: "3.11"
      - name: Install Forkship
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          scripts=$RUNNER_TEMP/venv/bin
          [ "$RUNNER_OS" != Windows ] || scripts=$RUNNER_TEMP/venv/Scripts
          "$scripts/python" -m pip install --constraint "$PINNED_VERSIONS" "$FORKSHIP_FROM"
          echo "$scripts" >>"$GITHUB_PATH"
      - name: Check that this file is current
        run: forkship ci --check
      - name: List the jobs
        id: matrix
        env:
          SUBSET: ${{ github.event_name == 'pull_request' && '--pull-request' || '' }}
        run: |
          jobs=$(forkship matrix --json ${SUBSET:+"$SUBSET"})
          printf 'jobs<<END\n%s\nEND\n' "$jobs" >>"$GITHUB_OUTPUT"

  "test-linux":
    if: github.event_name != 'schedule'
    runs-on: ["ubuntu-24.04"]
    container:
      image: "python:3.11-bookworm"
      options: --init
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd  # v6.0.2
        with:
          persist-credentials: false
      - name: Test
        run: "chown -R root . && .ci/run"

  "test-macos":
    if: github.event_name != 'schedule'
    runs-on: ["macos-15"]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd  # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405  # v6.2.0
        with:
          python-version: "3.11"
      - name: Test
        run: "./run pytest tests/hosts"

  "test-windows":
    if: github.event_name != 'schedule'
    runs-on: ["windows-2025"]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd  # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405  # v6.2.0
        with:
          python-version: "3.11"
      - name: Test
        run: "./run pytest tests/hosts"

  build:
    name: build ${{ matrix.job.target }}
    needs: plan
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.jobs).builds }}
    runs-on: ${{ matrix.job.runner }}
    timeout-minutes: ${{ matrix.job.minutes }}
    env:
      RELEASE_VERSION: ${{ fromJSON(needs.plan.outputs.jobs).version }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd  # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405  # v6.2.0
        with:
          python-version: "3.11"
      - name: Install Forkship
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          scripts=$RUNNER_TEMP/venv/bin
          [ "$RUNNER_OS" != Windows ] || scripts=$RUNNER_TEMP/venv/Scripts
          "$scripts/python" -m pip install --constraint "$PINNED_VERSIONS" "$FORKSHIP_FROM"
          echo "$scripts" >>"$GITHUB_PATH"
      - name: Install packages
        if: matrix.job.packages[0]
        env:
          PACKAGES: ${{ join(matrix.job.packages, ' ') }}
        run: |
          read -ra packages <<<"$PACKAGES"
          case $RUNNER_OS in
            Linux) sudo apt-get update; sudo apt-get install --yes --no-install-recommends "${packages[@]}" ;;
            macOS) brew install "${packages[@]}" ;;
            Windows) choco install --yes "${packages[@]}" ;;
          esac
      - name: Run the recipe's setup
        if: matrix.job.setup
        env:
          SETUP: ${{ matrix.job.setup }}
        run: bash -eo pipefail -c "$SETUP"
      # A release is compiled from nothing that an earlier run could have written.
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae  # v5.0.5
        if: github.ref_type != 'tag'
        with:
          path: |
            ${{ runner.temp }}/cache/ccache
            ${{ runner.temp }}/cache/stages
          key: ${{ matrix.job.cache_key }}
          restore-keys: |
            ${{ matrix.job.restore_keys[0] }}
            ${{ matrix.job.restore_keys[1] }}
      - name: Build, verify and smoke
        env:
          FORKSHIP_CACHE: ${{ runner.temp }}/cache
          BUILD_TARGET: ${{ matrix.job.target }}
        run: |
          mkdir -p "$FORKSHIP_CACHE/ccache" "$FORKSHIP_CACHE/stages"
          echo "max_size = 800M" >"$FORKSHIP_CACHE/ccache/ccache.conf"
          scons "target=$BUILD_TARGET" "version=$RELEASE_VERSION"
          # Only the stages that this build made or used are worth saving.
          find "$FORKSHIP_CACHE/stages" -mindepth 1 -maxdepth 1 ! -newer "$FORKSHIP_CACHE/ccache/ccache.conf" \
            -exec rm -r {} +
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f  # v7.0.0
        with:
          name: part-bundle-${{ matrix.job.target }}
          path: ${{ env.ARTIFACTS_FOLDER }}/${{ env.RELEASE_VERSION }}
          if-no-files-found: error
          compression-level: 0
          retention-days: 7
          overwrite: true
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f  # v7.0.0
        if: failure()
        with:
          name: logs-${{ matrix.job.target }}
          path: "build/**/logs/*.log"
          retention-days: 7
          overwrite: true

  smoke:
    name: smoke ${{ matrix.job.target }}
    needs: [plan, build]
    if: needs.build.result == 'success' && fromJSON(needs.plan.outputs.jobs).smokes[0]
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.jobs).smokes }}
    runs-on: ${{ matrix.job.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd  # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405  # v6.2.0
        with:
          python-version: "3.11"
      - name: Install Forkship
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          scripts=$RUNNER_TEMP/venv/bin
          [ "$RUNNER_OS" != Windows ] || scripts=$RUNNER_TEMP/venv/Scripts
          "$scripts/python" -m pip install --constraint "$PINNED_VERSIONS" "$FORKSHIP_FROM"
          echo "$scripts" >>"$GITHUB_PATH"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c  # v8.0.1
        with:
          name: part-bundle-${{ matrix.job.target }}
          path: ${{ runner.temp }}/bundle
      - name: Run the bundle
        env:
          BUNDLE: ${{ runner.temp }}/bundle/${{ matrix.job.bundle }}
        run: forkship smoke "$BUNDLE"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f  # v7.0.0
        with:
          name: part-evidence-${{ matrix.job.target }}
          path: ${{ runner.temp }}/bundle/${{ matrix.job.bundle }}.evidence.json
          if-no-files-found: error
          retention-days: 7
          overwrite: true

  collect:
    needs: [plan, build, smoke]
    if: >-
      !cancelled() && needs.build.result == 'success' &&
      (needs.smoke.result == 'success' || needs.smoke.result == 'skipped')
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      RELEASE_VERSION: ${{ fromJSON(needs.plan.outputs.jobs).version }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd  # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405  # v6.2.0
        with:
          python-version: "3.11"
      - name: Install Forkship
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          scripts=$RUNNER_TEMP/venv/bin
          [ "$RUNNER_OS" != Windows ] || scripts=$RUNNER_TEMP/venv/Scripts
          "$scripts/python" -m pip install --constraint "$PINNED_VERSIONS" "$FORKSHIP_FROM"
          echo "$scripts" >>"$GITHUB_PATH"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c  # v8.0.1
        with:
          pattern: part-*
          path: ${{ runner.temp }}/parts
      - name: Join the jobs' files, and report on them
        run: forkship ci --collect "$RELEASE_VERSION" "$RUNNER_TEMP/parts" >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f  # v7.0.0
        with:
          name: bundles
          path: ${{ env.ARTIFACTS_FOLDER }}/${{ env.RELEASE_VERSION }}
          if-no-files-found: error
          compression-level: 0
          retention-days: 30
          overwrite: true

  publish:
    needs: ["plan", "collect", "test-linux", "test-macos", "test-windows"]
    if: >-
      !cancelled() && github.event_name == 'push' && github.ref_type == 'tag' &&
      !contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled') &&
      !contains(needs.*.result, 'skipped')
    runs-on: "ubuntu-24.04"
    timeout-minutes: 120
    permissions:
      contents: write
    env:
      RELEASE_VERSION: ${{ fromJSON(needs.plan.outputs.jobs).version }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd  # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405  # v6.2.0
        with:
          python-version: "3.11"
      - name: Install Forkship
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          scripts=$RUNNER_TEMP/venv/bin
          [ "$RUNNER_OS" != Windows ] || scripts=$RUNNER_TEMP/venv/Scripts
          "$scripts/python" -m pip install --constraint "$PINNED_VERSIONS" "$FORKSHIP_FROM"
          echo "$scripts" >>"$GITHUB_PATH"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c  # v8.0.1
        with:
          name: bundles
          path: ${{ env.ARTIFACTS_FOLDER }}/${{ env.RELEASE_VERSION }}
      - name: Verify again, sign and publish
        env:
          FORKSHIP_SIGNING_KEY: ${{ secrets.FORKSHIP_SIGNING_KEY }}
          FORKSHIP_SIGNING_PASSWORD: ${{ secrets.FORKSHIP_SIGNING_PASSWORD }}
          GITHUB_TOKEN: ${{ secrets.RELEASE_TOKEN || github.token }}
        run: |
          forkship publish "$RELEASE_VERSION" --to "github://$GITHUB_REPOSITORY"
          cat "build/release/$RELEASE_VERSION/report.md" >>"$GITHUB_STEP_SUMMARY"

  upstream:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd  # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405  # v6.2.0
        with:
          python-version: "3.11"
      - name: Install Forkship
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          scripts=$RUNNER_TEMP/venv/bin
          [ "$RUNNER_OS" != Windows ] || scripts=$RUNNER_TEMP/venv/Scripts
          "$scripts/python" -m pip install --constraint "$PINNED_VERSIONS" "$FORKSHIP_FROM"
          echo "$scripts" >>"$GITHUB_PATH"
      - name: Check that the patches carry over
        env:
          UPSTREAM: "latest"
        run: forkship patch check --onto "$UPSTREAM"
