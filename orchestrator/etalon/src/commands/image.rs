use std::process::ExitCode;

use etalon_build::{Checksums, Session};
use etalon_model::SCHEMA;
use serde_json::{Value, json};

use super::build::{ChecksumOptions, changes_table};
use crate::output::{Printing, columns};
use crate::prepare::BuildOptions;
use crate::{Context, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Assemble the image from its lock, load it into Docker and smoke-test it
    Build {
        #[command(flatten)]
        checksums: ChecksumOptions,
        #[command(flatten)]
        printing: Printing,
    },
    /// Pin today's versions of the packages that images/image.yaml names
    Lock {
        #[command(flatten)]
        printing: Printing,
    },
}

pub(crate) fn run(context: &Context, args: Args) -> Result<ExitCode, Failure> {
    let (Action::Build { printing, .. } | Action::Lock { printing }) = &args.action;
    printing.check()?;
    let (text, document) =
        BuildOptions::default().with_session(context, |session| match &args.action {
            Action::Build { checksums, .. } => build(session, checksums.policy()),
            Action::Lock { .. } => lock(session),
        })?;
    printing.print(&text, &document)?;
    Ok(ExitCode::SUCCESS)
}

fn build(session: &Session, policy: Checksums) -> Result<(String, Value), Failure> {
    let built = etalon_build::build_image(session, policy)?;
    let image = &built.artifact;
    let mut text = format!("{}\n", image.tag);
    text.extend(
        image
            .layers
            .iter()
            .map(|layer| format!("  {}  {}\n", layer.sha256, layer.path)),
    );
    if policy == Checksums::Update {
        text += &changes_table(&[("base image".into(), &built.changes)]);
    }
    let document = json!({
        "schema": SCHEMA,
        "tag": image.tag,
        "cached": built.cached,
        "layers": image.layers,
        "provenance": image.provenance.display().to_string(),
        "changes": built.changes,
    });
    Ok((text, document))
}

fn lock(session: &Session) -> Result<(String, Value), Failure> {
    let (path, changes) = etalon_build::lock_image(session)?;
    let mut rows = vec![["PACKAGE", "OLD", "NEW"].map(String::from)];
    let version = |version: &Option<String>| version.clone().unwrap_or_else(|| "-".into());
    rows.extend(changes.iter().map(|change| {
        [
            change.name.clone(),
            version(&change.old),
            version(&change.new),
        ]
    }));
    let text = match changes.len() {
        0 => format!("No package changed in {}.\n", path.display()),
        _ => format!(
            "{}\nWrote {}. Next: etalon build --all --update-checksums\n",
            columns(&rows, &[]),
            path.display()
        ),
    };
    Ok((
        text,
        json!({"schema": SCHEMA, "lock": path.display().to_string(), "changes": changes}),
    ))
}
