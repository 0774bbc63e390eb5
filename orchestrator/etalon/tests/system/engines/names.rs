//! From `name@rev` to a full commit. `fetch` shows it in its error, so nothing is built here.

use std::fs;

use crate::support::Sandbox;
use crate::support::publishing::with_alias;

#[test]
fn a_repository_is_remembered_without_its_password_and_the_files_comments_stay() {
    let sandbox = Sandbox::with_image();
    sandbox.c_repository();
    sandbox.write("etalon.yaml", "# mine\njobs: 1\n");
    let address = "https://me:hunter2@git.invalid/engine";
    with_alias(
        &sandbox,
        address,
        &format!("run ok.wasm --processes 1 -e plain@main --repo {address}"),
    )
    .exits(0)
    .never_says("hunter2");
    let settings = fs::read_to_string(sandbox.path("etalon.yaml")).unwrap();
    assert_eq!(
        settings,
        "# mine\njobs: 1\nrepositories:\n  \"plain\": \"https://git.invalid/engine\"\n"
    );
    assert_eq!(
        sandbox.shell("grep -rl hunter2 ../cache ../data || true"),
        ""
    );
}
