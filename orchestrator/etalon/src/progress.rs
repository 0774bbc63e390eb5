//! Standard error: spinners on a terminal, plain lines in a pipe.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use etalon_build::Event;
use etalon_model::{one_line, printable};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

pub(crate) struct Progress {
    bars: MultiProgress,
    building: Mutex<HashMap<String, ProgressBar>>,
}

impl Progress {
    pub(crate) fn new() -> Self {
        Self {
            bars: MultiProgress::new(),
            building: Mutex::default(),
        }
    }

    /// Prints a line above the bars.
    pub(crate) fn say(&self, line: impl Display) {
        // Names and logs come from users' files, which must not command the terminal.
        let line = printable(&line.to_string());
        let _ = self.bars.suspend(|| writeln!(io::stderr(), "{line}"));
    }

    /// Shows a bar with the others; a pipe shows none.
    pub(crate) fn add(&self, bar: ProgressBar, template: &str) -> ProgressBar {
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        self.bars.add(bar.with_style(style))
    }

    pub(crate) fn on_build_event(&self, event: Event) {
        let mut building = self.building.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            Event::Step { name, step } => {
                let bar = building
                    .entry(name.to_owned())
                    .or_insert_with(|| self.spinner());
                bar.set_prefix(format!("{name}: {step}"));
                bar.set_message("");
                if self.bars.is_hidden() {
                    self.say(bar.prefix());
                }
            }
            Event::Output { name, line } => {
                if let Some(bar) = building.get(name) {
                    bar.set_message(one_line(line));
                }
            }
            Event::Finished { name, outcome } => {
                if let Some(bar) = building.remove(name) {
                    bar.finish_and_clear();
                    self.say(format_args!(
                        "{name}: {outcome} ({:.1} s)",
                        bar.elapsed().as_secs_f64()
                    ));
                }
            }
            Event::Note(message) => self.say(message),
            Event::Warning(message) => self.say(format_args!("warning: {message}")),
        }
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
}
