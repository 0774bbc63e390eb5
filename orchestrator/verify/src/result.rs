use etalon_builder::{InputChange, Status, Verified};
use etalon_support::{Fault, printable};
use etalon_workspace::Kind;
use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// One target's result, as every format needs it, and as it comes back from a node.
#[derive(Serialize, Deserialize)]
pub struct TargetResult {
    pub(crate) label: String,
    pub(crate) folder: String,
    pub(crate) status: Status,
    /// Whether the machine, and not the target, is to blame for a failure.
    #[serde(default)]
    is_untried: bool,
    pub(crate) seconds: f64,
    pub(crate) cause: String,
    pub(crate) details: String,
    #[serde(default)]
    pub(crate) changed_inputs: Vec<InputChange>,
    /// Each file that differs, with its old and new sizes where they are known.
    #[serde(default)]
    pub(crate) changed_files: Vec<(String, [Option<u64>; 2])>,
    node: Option<String>,
    pub document: Value,
}

impl TargetResult {
    pub(crate) fn of(target: &Verified, node: Option<String>) -> Self {
        let cause = target
            .outcome
            .causes
            .first()
            .and_then(|cause| cause.lines().next());
        let mut document = json!(target);
        document["node"] = json!(node);
        Self {
            label: label(target),
            folder: target.kind.folder().into(),
            status: target.outcome.status,
            is_untried: target.outcome.is_untried,
            seconds: target.seconds,
            cause: cause.unwrap_or_default().into(),
            details: details(target),
            changed_inputs: target.outcome.changed_inputs.clone(),
            changed_files: target
                .outcome
                .mismatches
                .iter()
                .map(|file| {
                    (
                        file.path.to_string(),
                        [&file.old, &file.new].map(|side| side.as_ref()?.bytes),
                    )
                })
                .collect(),
            document,
            node,
        }
    }

    /// What is to blame, unless the target reproduced.
    pub fn fault(&self) -> Option<Fault> {
        let fault = if self.is_untried {
            Fault::Environment
        } else {
            Fault::Check
        };
        (self.status != Status::Reproduced).then_some(fault)
    }

    pub(crate) fn status_and_node(&self) -> String {
        let place = self.node.as_ref().map(|node| format!(" on {node}"));
        format!("{}{}", self.status, place.unwrap_or_default())
    }
}

fn label(target: &Verified) -> String {
    match &target.rev {
        _ if target.kind == Kind::Image => format!("{} image", target.name),
        _ if target.kind == Kind::Native => format!("{}:native", target.name),
        Some(rev) => format!("{}@{rev}", target.name),
        None => target.name.clone(),
    }
}

/// The causes, then each file that differs.
fn details(target: &Verified) -> String {
    let mut lines = target.outcome.causes.clone();
    for mismatch in &target.outcome.mismatches {
        lines.push(format!("\n{}: {}", mismatch.path, mismatch.summary));
        for (name, side) in [("old", &mismatch.old), ("new", &mismatch.new)] {
            let Some(side) = side else { continue };
            let size = side.bytes.map(|bytes| format!("{bytes} bytes"));
            let place = side.kept.as_ref().map(|path| format!("kept as {path}"));
            let facts = chain!([side.sha256.short()], size, place).join(", ");
            lines.push(format!("  {name}: {facts}"));
        }
        // The screen's own summary and file names have just been given.
        let screen = mismatch
            .difference
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        let (head, body) = screen.split_once("\n\n").unwrap_or((&screen, ""));
        let shown = chain!(head.lines().nth(1), body.lines());
        lines.extend(shown.map(|line| format!("  {line}")));
    }
    printable(&lines.join("\n"))
}
