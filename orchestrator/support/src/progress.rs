/// What a library is doing. Libraries emit these, and only the binary prints.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// The build of `name` has begun, or reached another step.
    Step {
        name: &'a str,
        step: &'a str,
    },
    /// The latest line of that build's log.
    Output {
        name: &'a str,
        line: &'a str,
    },
    Finished {
        name: &'a str,
        outcome: &'a str,
    },
    /// A round is about to begin. `fraction` is how much of the work is done, where that is known.
    Measuring {
        fraction: Option<f64>,
        message: &'a str,
    },
    /// Jobs on a cluster are awaited.
    Waiting {
        fraction: f64,
        message: &'a str,
    },
    /// The measuring or waiting is over.
    Idle,
    Note(&'a str),
    Warning(&'a str),
}
