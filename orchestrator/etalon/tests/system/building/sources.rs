//! Pinned sources, from servers on loopback.

use crate::support::site::{Reply, Site};
use crate::support::{Ran, Sandbox, flip_a_byte};

const COPY: &[&str] = &["cp up/text $OUT"];

/// Serves `www/`, which holds `path`: a tar of one folder with one file. Gives its SHA-256 too.
fn serving(sandbox: &Sandbox, path: &str) -> (Site, String) {
    let hash = sandbox.shell(&format!(
        "mkdir -p lib-1.0 $(dirname www/{path}); echo upstream >lib-1.0/text; tar -czf www/{path} lib-1.0; sha256sum www/{path} | cut -c-64"
    ));
    (Site::serve(&sandbox.path("www")), hash)
}

#[test]
fn a_file_is_downloaded_once_and_checked_on_every_use() {
    let sandbox = Sandbox::with_image();
    let (site, hash) = serving(&sandbox, "lib.tar.gz");
    for name in ["a", "b", "c"] {
        sandbox.recipe(
            name,
            COPY,
            &format!(
                "sources: [{{url: {}/lib.tar.gz, sha256: {hash}, into: up}}]\n# {name}",
                site.url()
            ),
        );
    }
    site.misbehave("lib", Reply::Flipped);
    sandbox
        .run("build a")
        .exits(1)
        .says(&format!("but is pinned to {hash}"));
    assert!(sandbox.cached("downloads").is_empty());

    site.script(|_| Reply::File);
    assert_eq!(
        sandbox
            .run("build a b --format json")
            .exits(0)
            .output_text("text"),
        "upstream\n"
    );
    assert_eq!(site.count("lib"), 1);
    flip_a_byte(&sandbox.cached("downloads")[0]);
    assert_eq!(
        sandbox
            .run("build c --format json")
            .exits(0)
            .says("damaged")
            .output_text("text"),
        "upstream\n"
    );
    assert_eq!(site.count("lib"), 2);
}

#[test]
fn an_archive_that_leaves_its_folder_is_refused() {
    let sandbox = Sandbox::with_image();
    for make in [
        "echo >file; tar -cPf bad.tar --transform 's,^,../,' file",
        "ln -sf ../../etc link; tar -cf bad.tar link",
    ] {
        let hash = sandbox.shell(&format!("{make}; sha256sum bad.tar | cut -c-64"));
        sandbox.recipe(
            "a",
            COPY,
            &format!(
                "sources: [{{url: 'file://{}', sha256: {hash}}}]",
                sandbox.path("bad.tar").display()
            ),
        );
        sandbox.run("build").exits(2).says("bad.tar is refused");
    }
}

#[test]
fn a_git_source_is_the_pinned_commit_whatever_came_later() {
    let sandbox = Sandbox::with_image();
    let commit = sandbox.shell(
        "git init -q lib; cd lib; echo first >text; git add .; git commit -qm 1; git rev-parse HEAD; echo second >text; git commit -qam 2",
    );
    sandbox.recipe(
        "a",
        COPY,
        &format!(
            "sources: [{{git: {}, commit: '{commit}', into: up}}]",
            sandbox.path("lib").display()
        ),
    );
    assert_eq!(
        sandbox
            .run("build --format json")
            .exits(0)
            .output_text("text"),
        "first\n"
    );
}

#[test]
fn a_host_without_the_clients_gets_the_same_files_through_a_container() {
    let sandbox = Sandbox::with_image();
    let (site, hash) = serving(&sandbox, "pool/lib_1.0.orig.tar.gz");
    let other = sandbox.shell("echo plain >www/plain.txt; sha256sum www/plain.txt | cut -c-64");
    let sources = format!(
        "sources:\n- {{debian: pool/lib_1.0.orig.tar.gz, sha256: {hash}, into: up}}\n- {{url: {}/plain.txt, sha256: {other}, into: up}}",
        site.url()
    );
    sandbox.recipe("a", &["cat up/text up/plain.txt >$OUT/text"], &sources);
    // No registry is needed: this is Debian's own base system, from the mirror that apt uses here.
    sandbox.shell(
        r#"mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
           docker image inspect etalon-test-debian >/dev/null 2>&1 && exit
           mmdebstrap --quiet --variant=apt bookworm stock.tar "${ETALON_DEBIAN_MIRROR:-$mirror}"
           docker import stock.tar etalon-test-debian"#,
    );
    let build = |downloads: &str| {
        let mut command = sandbox.command("build --format json");
        command
            .env("PATH", sandbox.path("nothing"))
            .env("ETALON_DEBIAN_MIRROR", site.url());
        Ran::of(
            command
                .env("ETALON_DOWNLOADS", downloads)
                .env("ETALON_DOWNLOAD_IMAGE", "etalon-test-debian"),
        )
    };
    build("host").exits(3).says("curl is not installed");
    assert_eq!(
        build("auto").exits(0).output_text("text"),
        "upstream\nplain\n"
    );
    assert!(sandbox.containers().is_empty());
}

#[test]
fn a_wrong_pin_of_any_kind_shows_what_was_found_and_asks_for_no_download_container() {
    let sandbox = Sandbox::with_image();
    let (site, hash) = serving(&sandbox, "pool/lib.tar.gz");
    let head = sandbox.commit("lib-1.0");
    let wrong = "a".repeat(64);
    let itoa = "49f1f14873335454500d59611f1cf4a4b0f786f9ac11f4312a78e4cf2566695b";
    let url = site.url();
    let git = sandbox.path("lib-1.0").display().to_string();
    for (source, found) in [
        (
            format!("url: {url}/pool/lib.tar.gz, sha256: {wrong}"),
            &*hash,
        ),
        (format!("debian: pool/lib.tar.gz, sha256: {wrong}"), &hash),
        (
            format!("crate: itoa, version: 1.0.11, sha256: {wrong}"),
            itoa,
        ),
        (format!("git: {git}, commit: {}", &wrong[..40]), &head),
    ] {
        sandbox.recipe("a", COPY, &format!("sources: [{{{source}}}]"));
        // An apt that knows no snapshot archive is what sends a download to the container.
        let settings = sandbox.write("apt.conf", "Acquire::Snapshots::URI::Origin::Debian \"\";");
        let mut command = sandbox.command("build");
        command
            .env_remove("ETALON_DEBIAN_SNAPSHOT")
            .env("APT_CONFIG", settings)
            .env("ETALON_DEBIAN_MIRROR", &url)
            .env("ETALON_DOWNLOADS", "auto")
            .env("ETALON_DOWNLOAD_IMAGE", format!("{}/stock", site.host()));
        Ran::of(&mut command)
            .exits(1)
            .says(found)
            .never_says("download container");
    }
    assert!(sandbox.cached("downloads").is_empty());
}
