//! The base image: its lock, its packages and its smoke test.

use std::fs;

use crate::support::site::Site;
use crate::support::{Ran, Sandbox, built, repository, rows};

const ENVIRONMENT: &str = "environment: {benchmarks: {CC: no-such-compiler}, engines: {}}";

fn tags(sandbox: &Sandbox) -> String {
    sandbox.shell("docker images --format '{{.Tag}}' etalon-base")
}

#[test]
fn lock_pins_each_package_and_an_image_whose_compiler_cannot_start_is_not_kept() {
    let sandbox = Sandbox::new();
    let recipe = |packages: &str| {
        format!(
            "layers: [{{name: small, debian: {{suites: [trixie], packages: [{packages}]}}}}]\n{ENVIRONMENT}"
        )
    };
    sandbox.write("images/image.yaml", recipe("base-files, dash"));
    sandbox
        .run("image build")
        .exits(2)
        .says("etalon image lock");
    let changes = sandbox.run("image lock --format json").exits(0).json();
    assert_eq!(
        rows(&changes["changes"], &[("name", "small/libc6")]).len(),
        1
    );
    for _ in 0..2 {
        let build = sandbox.spawn("image build");
        let trial = format!("-{}", build.id());
        Ran::wait(build)
            .exits(1)
            .says("smoke test failed")
            .says("no-such-compiler");
        assert!(!tags(&sandbox).lines().any(|tag| tag.ends_with(&trial)));
    }
    sandbox.write("images/image.yaml", recipe("base-files, dash, make"));
    sandbox
        .run("image build")
        .exits(2)
        .says("etalon image lock");
}

#[test]
fn a_package_that_left_the_mirror_comes_from_the_snapshot_of_the_locks_date() {
    let sandbox = Sandbox::new();
    let hash = sandbox.shell(
        "mkdir -p gone/DEBIAN www/mirror; printf 'Package: gone\\nVersion: 1\\nArchitecture: all\\n' >gone/DEBIAN/control
         dpkg-deb --build gone gone_1_all.deb >/dev/null 2>&1; sha256sum gone_1_all.deb | cut -c-64",
    );
    let request = "{suites: [trixie], packages: [gone]}";
    sandbox.write(
        "images/image.yaml",
        format!("layers: [{{name: old, debian: {request}}}]\n{ENVIRONMENT}"),
    );
    let package =
        format!("{{name: gone, version: '1', file: pool/gone_1_all.deb, sha256: {hash}}}");
    let lock = format!(
        "schema: 1\ndate: 20200102T030405Z\nlayers: {{old: {{request: {request}, packages: [{package}]}}}}"
    );
    sandbox.write(
        format!(
            "images/linux-{}.lock",
            sandbox.shell("dpkg --print-architecture")
        ),
        lock,
    );
    let site = Site::serve(&sandbox.path("www"));
    let build = || {
        let mut command = sandbox.command("image build");
        command.env("ETALON_DEBIAN_MIRROR", format!("{}/mirror", site.url()));
        Ran::of(command.env("ETALON_DEBIAN_SNAPSHOT", format!("{}/archive", site.url())))
    };
    build()
        .exits(3)
        .says("gone_1_all.deb")
        .says("etalon image lock");
    sandbox.shell("mkdir -p www/archive/20200102T030405Z/pool; mv *.deb www/archive/*/pool");
    // One empty package is no toolchain, so it gets as far as the smoke test.
    build().exits(1).says("smoke test");
    assert!(sandbox.cached("downloads")[0].ends_with(hash));
}

#[test]
fn a_pinned_archive_can_stand_in_for_the_compiler_and_the_change_ends_in_a_table() {
    let sandbox = Sandbox::with_image();
    // The packages come from the user's own cache, which holds them already.
    let downloads = built("bzip2").ancestors().nth(3).unwrap().join("downloads");
    let repository = repository();
    let cache = sandbox.cache();
    sandbox.shell(&format!(
        "cp -R '{}/images' .; mkdir -p {1}/v1/downloads; ln -s '{2}'/* {1}/v1/downloads",
        repository.display(),
        cache.display(),
        downloads.display()
    ));
    sandbox.hello("hello", "hi");
    sandbox.recipe("untouched", &["echo >$OUT/benchmark.wasm"], "");
    sandbox.run("build --update-checksums").exits(0);

    // It has the layout of upstream's release, and a compiler that differs from the image's.
    sandbox.write(
        "wasi-sdk-34.0/bin/clang",
        "#!/bin/sh\nexec wasm32-wasip1-clang \"$@\" -O0\n",
    );
    let hash = sandbox.shell("chmod +x wasi-sdk-34.0/bin/*; mkdir www; tar -czf www/sdk.tar.gz wasi-sdk-34.0; sha256sum www/* | cut -c-64");
    let site = Site::serve(&sandbox.path("www"));
    let layer = format!(
        "layers:\n  - {{name: sdk, into: opt/wasi-sdk, archive: {{url: {}/sdk.tar.gz, sha256: {hash}}}}}\n",
        site.url()
    );
    let recipe = fs::read_to_string(sandbox.path("images/image.yaml")).unwrap();
    sandbox.write(
        "images/image.yaml",
        recipe
            .replace("layers:\n", &layer)
            .replace("CC: wasm32-wasip1-clang\n", "CC: /opt/wasi-sdk/bin/clang\n"),
    );

    let verified = sandbox.run("verify hello");
    let updated = sandbox.run("build --update-checksums");
    let tag = sandbox.run("image build --format json").json()["tag"].clone();
    sandbox.shell(&format!("docker rmi {tag}"));
    verified
        .exits(1)
        .says("drifted")
        .says("image package sdk was added");
    let table = updated
        .exits(0)
        .stdout
        .split_once("CHANGED")
        .unwrap()
        .1
        .to_owned();
    let changed = |name: &str| table.lines().find(|line| line.starts_with(name));
    assert!(
        changed("hello").unwrap().contains(" +")
            && changed("untouched").is_none()
            && table.contains("sdk.tar"),
        "{table}"
    );
}

#[test]
fn an_image_is_pinned_alike_whether_or_not_docker_has_it_already() {
    let sandbox = Sandbox::new();
    sandbox.stub_image("twice");
    let [assembled, loaded] = [(); 2].map(|()| {
        sandbox.run("image build --update-checksums").exits(0);
        sandbox.shell("cat checksums/*/images/*; rm -r checksums")
    });
    assert!(!assembled.contains("null"), "{assembled}");
    assert_eq!(assembled, loaded);
}

#[test]
fn where_not_even_the_image_has_checksums_builds_work_and_one_warning_says_what_to_do() {
    let sandbox = Sandbox::with_image();
    let images = crate::support::repository().join("images");
    sandbox.shell(&format!("cp -R '{}' .", images.display()));
    sandbox.hello("one", "hi");
    sandbox.hello("two", "hi");
    let built = sandbox.run("build one two").exits(0);
    assert_eq!(built.stderr.matches("no checksums").count(), 1);
    built.says("`etalon build --all --update-checksums`");
}
