//! Standard error: spinners on a terminal, plain lines in a pipe.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use etalon_support::{Progress, one_line, printable};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

const BAR_STEPS: u64 = 1000;
/// A log has no bar to redraw, so a long build adds its latest line this often.
const QUIET_IN_A_PIPE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct ProgressDisplay {
    bars: MultiProgress,
    /// A spinner for each target that is being built.
    builds: HashMap<String, ProgressBar>,
    /// When a line about each of those was last printed, in a pipe.
    printed: HashMap<String, Instant>,
    /// The bar of a run or of a cluster's jobs. It has no timer, whose redrawing would disturb a round.
    work: Option<ProgressBar>,
}

impl ProgressDisplay {
    pub(crate) fn show(&mut self, progress: Progress) {
        match progress {
            Progress::Step { name, step } => {
                let bar = self.builds.remove(name).unwrap_or_else(|| self.spinner());
                bar.set_prefix(format!("{name}: {step}"));
                bar.set_message("");
                if self.bars.is_hidden() {
                    self.print(&bar.prefix());
                }
                self.builds.insert(name.to_owned(), bar);
                self.printed.insert(name.to_owned(), Instant::now());
            }
            Progress::Output { name, line } => {
                if let Some(bar) = self.builds.get(name) {
                    bar.set_message(one_line(line));
                    let is_due = self.printed[name].elapsed() >= QUIET_IN_A_PIPE;
                    if self.bars.is_hidden() && is_due {
                        self.print(&format!("{name}: {}", bar.message()));
                        self.printed.insert(name.to_owned(), Instant::now());
                    }
                }
            }
            Progress::Finished { name, outcome } => {
                if let Some(bar) = self.builds.remove(name) {
                    bar.finish_and_clear();
                    self.print(&format!(
                        "{name}: {outcome} ({:.1} s)",
                        bar.elapsed().as_secs_f64()
                    ));
                }
            }
            Progress::Measuring { fraction, message } => self.advance(fraction, message),
            Progress::Waiting { fraction, message } => {
                let is_news = self
                    .work
                    .as_ref()
                    .is_none_or(|bar| bar.message() != one_line(message));
                if self.bars.is_hidden() && is_news {
                    self.print(message);
                }
                self.advance(Some(fraction), message);
            }
            Progress::Idle => drop(self.work.take().inspect(ProgressBar::finish_and_clear)),
            Progress::Note(message) => self.print(message),
            Progress::Warning(message) => self.print(&format!("warning: {message}")),
        }
    }

    /// Prints a line above the bars.
    fn print(&self, line: &str) {
        // Names and logs come from users' files, which must not command the terminal.
        let _ = self
            .bars
            .suspend(|| writeln!(io::stderr(), "{}", printable(line)));
    }

    fn advance(&mut self, fraction: Option<f64>, message: &str) {
        let template = match fraction {
            Some(_) => "{elapsed:>4} [{bar:30}] {wide_msg}",
            None => "{elapsed:>4} {wide_msg}",
        };
        let bar = self
            .work
            .take()
            .unwrap_or_else(|| self.add(ProgressBar::new(BAR_STEPS), template));
        bar.set_position((fraction.unwrap_or(0.0) * BAR_STEPS as f64) as u64);
        bar.set_message(one_line(message));
        self.work = Some(bar);
    }

    fn spinner(&self) -> ProgressBar {
        let bar = self.add(
            ProgressBar::new_spinner(),
            "{spinner} {elapsed:>3} {prefix}  {wide_msg:.dim}",
        );
        if !self.bars.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        bar
    }

    fn add(&self, bar: ProgressBar, template: &str) -> ProgressBar {
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        self.bars.add(bar.with_style(style))
    }
}
