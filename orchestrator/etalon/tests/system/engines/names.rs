//! From `name@rev` to a full commit. `fetch` shows it in its error, so nothing is built here.

use crate::support::Sandbox;
use crate::support::publishing::with_alias;

#[test]
fn a_repositorys_password_is_neither_printed_nor_kept() {
    let sandbox = Sandbox::with_image();
    sandbox.c_repository();
    let address = "https://me:hunter2@git.invalid/engine";
    with_alias(
        &sandbox,
        address,
        &format!("run ok.wasm --processes 1 -e plain@main --repo {address}"),
    )
    .exits(0)
    .never_says("hunter2");
    assert_eq!(
        sandbox.shell("grep -rl hunter2 . ../cache ../data || true"),
        ""
    );
}
