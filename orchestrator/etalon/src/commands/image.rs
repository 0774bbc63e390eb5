use std::process::ExitCode;

use etalon_build::{Checksums, Publisher, Reach, Session, Via};
use etalon_model::SCHEMA;
use serde_json::{Value, json};

use super::build::ChecksumOptions;
use super::obtained::{changes_table, pushed_line};
use crate::options::{BuildOptions, PushOptions, StoreOptions};
use crate::output::{Printing, columns};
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
        options: StoreOptions,
        #[command(flatten)]
        printing: Printing,
    },
    /// Put the image's layers in a store, building it first if need be
    Push {
        #[command(flatten)]
        options: StoreOptions,
        #[command(flatten)]
        pushing: PushOptions,
        #[command(flatten)]
        printing: Printing,
    },
    /// Load the image into Docker from a store
    Fetch {
        #[command(flatten)]
        options: StoreOptions,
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
    let (Action::Build { printing, .. }
    | Action::Push { printing, .. }
    | Action::Fetch { printing, .. }
    | Action::Lock { printing }) = &args.action;
    printing.check()?;
    let (text, document) = match &args.action {
        Action::Build {
            checksums, options, ..
        } => options.with_session(context, Reach::Build, |session| {
            build(session, checksums.policy(), None)
        }),
        Action::Push {
            options, pushing, ..
        } => options.with_session(context, Reach::Build, |session| {
            build(session, Checksums::Check, Some(pushing.publisher(session)?))
        }),
        Action::Fetch { options, .. } => options.with_session(context, Reach::Stores, |session| {
            build(session, Checksums::Check, None)
        }),
        Action::Lock { .. } => BuildOptions::default().with_session(context, Reach::Build, lock),
    }?;
    printing.print(&text, &document)?;
    Ok(ExitCode::SUCCESS)
}

fn build(
    session: &Session,
    policy: Checksums,
    publisher: Option<Publisher>,
) -> Result<(String, Value), Failure> {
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
    let pushed = publisher
        .map(|publisher| publisher.push_image(image))
        .transpose()?
        .unwrap_or_default();
    text.extend(pushed.iter().map(pushed_line));
    let document = json!({
        "schema": SCHEMA,
        "tag": image.tag,
        "cached": built.via == Via::Cache,
        "fetched": built.via == Via::Store,
        "pushed": pushed,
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
