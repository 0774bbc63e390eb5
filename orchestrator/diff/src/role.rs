//! What a section is for, which decides whether a change in it affects measurements.

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Code,
    Data,
    /// Anything not known to be harmless.
    Other,
    Debug,
    Names,
    Producers,
    BuildId,
}

impl Role {
    pub(crate) fn metadata_name(self) -> Option<&'static str> {
        match self {
            Self::Code | Self::Data | Self::Other => None,
            Self::Debug => Some("debug information"),
            Self::Names => Some("names"),
            Self::Producers => Some("producers"),
            Self::BuildId => Some("build ids"),
        }
    }

    pub(crate) fn is_metadata(self) -> bool {
        self.metadata_name().is_some()
    }
}
