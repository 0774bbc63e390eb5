use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Warning {
    pub kind: String,
    pub message: String,
}

impl Warning {
    pub const EVENT_UNAVAILABLE: &str = "event-unavailable";
    /// A check does not pass on results that have this one.
    pub const UNFINISHED: &str = "unfinished";

    pub fn new(kind: &str, message: impl Into<String>) -> Self {
        Self {
            kind: kind.to_owned(),
            message: message.into(),
        }
    }
}
