use etalon_builder::{
    BuildOptions, BuildPolicy, Checksums, PackageChange, Session, Via, changes_table, pushed_line,
};
use etalon_support::{Result, table};
use etalon_workspace::Context;
use serde_json::json;

use crate::args::{ChecksumArgs, PushArgs, StoreArgs};
use crate::output::OutputArgs;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Assemble the image from its lock, load it into Docker and smoke-test it
    Build {
        #[command(flatten)]
        checksums: ChecksumArgs,
        #[command(flatten)]
        stores: StoreArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Put the image's layers in a store, building it first if need be
    Push {
        #[command(flatten)]
        stores: StoreArgs,
        #[command(flatten)]
        pushing: PushArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Load the image into Docker from a store
    Fetch {
        #[command(flatten)]
        stores: StoreArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Pin today's versions of the packages that images/image.yaml names
    Lock {
        #[command(flatten)]
        output: OutputArgs,
    },
}

pub(crate) fn run(context: &Context, command: Command) -> Result<()> {
    let (Command::Build { output, .. }
    | Command::Push { output, .. }
    | Command::Fetch { output, .. }
    | Command::Lock { output }) = &command;
    output.check(&[])?;
    let (stores, policy, checksums) = match &command {
        Command::Build {
            stores, checksums, ..
        } => (stores, BuildPolicy::Build, checksums.policy()),
        Command::Push { stores, .. } => (stores, BuildPolicy::Build, Checksums::Check),
        Command::Fetch { stores, .. } => (stores, BuildPolicy::NoBuild, Checksums::Check),
        Command::Lock { .. } => return lock(context, output),
    };
    let session = Session::new(context, &stores.options(policy));
    let publisher = match &command {
        Command::Push { pushing, .. } => Some(pushing.publisher(&session)?),
        _ => None,
    };
    let built = etalon_builder::build_image(&session, checksums)?;
    let image = &built.artifact;
    let mut text = format!("{}\n", image.tag);
    for layer in &image.layers {
        text += &format!("  {}  {}\n", layer.sha256, layer.path);
    }
    if checksums == Checksums::Update {
        text += &changes_table(&[("base image".into(), &built.changes)]);
    }
    let pushed = publisher.map_or(Ok(Vec::new()), |publisher| publisher.push_image(image))?;
    text.extend(pushed.iter().map(pushed_line));
    let document = json!({
        "tag": image.tag,
        "cached": built.via == Via::Cache,
        "fetched": built.via == Via::Store,
        "pushed": pushed,
        "layers": image.layers,
        "provenance": image.provenance.display().to_string(),
        "changes": built.changes,
    });
    output.print(&text, &document)
}

fn lock(context: &Context, output: &OutputArgs) -> Result<()> {
    let session = &Session::new(context, &BuildOptions::default());
    let (path, changes) = etalon_builder::lock_image(session)?;
    let text = match changes.len() {
        0 => format!("No package changed in {}.\n", path.display()),
        _ => format!(
            "{}\nWrote {}. Next: etalon build --all --update-checksums\n",
            changes_of_packages(&changes),
            path.display()
        ),
    };
    let document = json!({"lock": path.display().to_string(), "changes": changes});
    output.print(&text, &document)
}

pub(super) fn changes_of_packages(changes: &[PackageChange]) -> String {
    let rows = changes.iter().map(|change| {
        let [old, new] =
            [&change.old, &change.new].map(|version| version.as_deref().unwrap_or("-"));
        [&change.name, old, new].map(String::from)
    });
    table(["PACKAGE", "OLD", "NEW"], rows, &[])
}
