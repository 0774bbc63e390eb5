use serde::{Deserialize, Serialize};

/// One of the three things that an engine does with a module, in order.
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
}

impl Phase {
    pub const ALL: [Self; 3] = [Self::Compilation, Self::Instantiation, Self::Execution];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

fn unknown(text: &str) -> String {
    format!("`{text}` is not a phase; give compilation, instantiation or execution")
}
