use serde::{Deserialize, Serialize};

/// One of the three things that an engine does with a module, in order, or all of them at once.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = unknown)]
pub enum Phase {
    #[default]
    Compilation,
    Instantiation,
    Execution,
    /// A whole process, from its start to the end of its last child. A run has no other phase beside it.
    Process,
}

impl Phase {
    /// Those that an engine's library times.
    pub const IN_ENGINE: [Self; 3] = [Self::Compilation, Self::Instantiation, Self::Execution];
    pub const ALL: [Self; 4] = [
        Self::Compilation,
        Self::Instantiation,
        Self::Execution,
        Self::Process,
    ];

    /// Whether the guest has run, and printed its output, by the end of this phase.
    pub fn runs_guest(self) -> bool {
        self >= Self::Execution
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

fn unknown(text: &str) -> String {
    format!("`{text}` is not a phase; give compilation, instantiation, execution or process")
}
