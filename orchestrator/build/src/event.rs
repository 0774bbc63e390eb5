/// What a build is doing, for a progress display.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// Work on `name` has begun, or reached another step.
    Step {
        name: &'a str,
        step: &'a str,
    },
    /// The latest line of its log.
    Output {
        name: &'a str,
        line: &'a str,
    },
    Finished {
        name: &'a str,
        outcome: &'a str,
    },
    /// Something decided that the user should know of.
    Note(&'a str),
    Warning(&'a str),
}
