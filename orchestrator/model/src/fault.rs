/// Whose move it is after an error. The binary turns this into its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// A check failed: drift, wrong output, a failed build or benchmark.
    Check,
    /// The arguments or an input file are wrong.
    Input,
    /// The machine lacks something.
    Environment,
    /// The user asked to stop.
    Interrupted,
}

impl Fault {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Check => 1,
            Self::Input => 2,
            Self::Environment => 3,
            Self::Interrupted => 130,
        }
    }
}
