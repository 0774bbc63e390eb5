name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  binary:
    runs-on: ubuntu-24.04
    # The oldest system that it is to run on.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Build the package and the archive
        run: |
          OUT=release packaging/deb
          test "v$(target/release/etalon --version | cut -d' ' -f2)" = "$GITHUB_REF_NAME"
          dpkg-deb --fsys-tarfile release/*.deb | gzip -9n >"release/etalon-$GITHUB_REF_NAME-linux-amd64.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release

  publish:
    needs: binary
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    environment: release
    permissions:
      contents: write
      packages: write
    env:
      ETALON_STORES: oci://${{ vars.STORE_REGISTRY }}/${{ vars.STORE_REPOSITORY }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: release
      - run: sudo apt-get -qq update && sudo apt-get -qq install minisign ./release/*.deb
      - name: Rebuild all that is to be pushed, before any key is at hand
        run: etalon verify --all --all-releases
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.STORE_REGISTRY }}
          username: ${{ vars.STORE_USER || github.actor }}
          password: ${{ secrets.STORE_PASSWORD || github.token }}
      - name: Sign and push
        env:
          SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
          ETALON_KEY_PASSWORD: ${{ secrets.SIGNING_KEY_PASSWORD }}
        run: |
          umask 077
          printenv SIGNING_KEY >"$RUNNER_TEMP/key"
          packaging/publish "$RUNNER_TEMP/key" release
          rm "$RUNNER_TEMP/key"
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes release/*
