name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.6
      - name: The tag names the version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version deno.json)"
      - run: deno task compile all
      - name: Build the wheel
        run: |
          pipx run build --wheel --outdir release python
          cd release && sha256sum -- *.whl >>SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release

  smoke:
    needs: build
    strategy:
      matrix:
        include:
          - { runner: ubuntu-latest, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc.exe }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: release
      - shell: bash
        env:
          TOOL: release/spark-on-k8s-${{ matrix.target }}
        run: |
          chmod +x "$TOOL"
          "$TOOL" job validate examples/pi.yaml --all-profiles
          "$TOOL" job plan examples/pi.yaml
          # The cluster code is loaded on demand: this fails in it, so it must have been embedded.
          "$TOOL" apps list --kubeconfig absent.yaml 2>error.txt || true
          grep absent.yaml error.txt

  publish:
    needs: [test, smoke]
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.6
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: release
      - run: deno publish
      - run: gh release create "$GITHUB_REF_NAME" release/* --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
