use etalon_builder::{BuildOptions, Session, pin_recipes};
use etalon_support::Result;
use etalon_workspace::Context;
use serde_json::json;

use super::image::changes_of_packages;
use crate::output::OutputArgs;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Fill in the hashes that recipes' sources lack, and lock their layers
    Pin {
        /// Benchmarks and engines of the workspace [default: all of them]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        /// Also move layers that are locked already to today's packages
        #[arg(long)]
        update: bool,
        #[command(flatten)]
        output: OutputArgs,
    },
}

pub(crate) fn run(context: &Context, command: Command) -> Result<()> {
    let Command::Pin {
        names,
        update,
        output,
    } = command;
    output.check(&[])?;
    let session = Session::new(context, &BuildOptions::default());
    let recipes = pin_recipes(&session, &names, update)?;
    let mut text = String::new();
    for recipe in &recipes {
        text += &format!("Pinned {}.\n", recipe.name);
        for source in &recipe.sources {
            text += &format!("{}  {}\n", source.sha256, source.source);
        }
        if !recipe.packages.is_empty() {
            text += &changes_of_packages(&recipe.packages);
        }
    }
    if recipes.is_empty() {
        text += "No pin changed.\n";
    }
    output.print(&text, &json!({"recipes": recipes}))
}
