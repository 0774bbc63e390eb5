//! Everything about a build container that a recipe could notice: fixed for a build, and changed
//! on purpose by `verify --vary`.

use std::collections::BTreeMap;
use std::fmt;

use crate::tree::EPOCH;

pub(crate) const PATH: &str = "/usr/local/bin:/usr/bin:/bin";

const USERS: [(&str, u32); 3] = [("root", 0), ("builder", 1000), ("visitor", 1234)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variation {
    Environment,
    Clock,
    Hostname,
    User,
    Umask,
    Locale,
    TimeZone,
    FileOrder,
    CpuCount,
    BuildPath,
}

impl Variation {
    /// In the order in which they are tried: each of the first two can hide behind later ones.
    pub(crate) const ALL: [Self; 10] = [
        Self::Environment,
        Self::Clock,
        Self::Hostname,
        Self::User,
        Self::Umask,
        Self::Locale,
        Self::TimeZone,
        Self::FileOrder,
        Self::CpuCount,
        Self::BuildPath,
    ];

    /// Whether it shows in the variables, and so changes a build that embeds them all.
    pub(crate) fn sets_variables(self) -> bool {
        !matches!(self, Self::Hostname | Self::Umask | Self::FileOrder)
    }
}

impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Environment => "environment",
            Self::Clock => "clock",
            Self::Hostname => "hostname",
            Self::User => "user",
            Self::Umask => "umask",
            Self::Locale => "locale",
            Self::TimeZone => "time zone",
            Self::FileOrder => "file order",
            Self::CpuCount => "CPU count",
            Self::BuildPath => "build path",
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Conditions {
    varied: Vec<Variation>,
    /// Stops the clock, to tell a build that reads it from one that is random.
    frozen: bool,
}

impl Conditions {
    pub(crate) fn fixed() -> Self {
        Self::default()
    }

    pub(crate) fn varying(mut self, variations: &[Variation]) -> Self {
        self.varied.extend(variations);
        self
    }

    pub(crate) fn frozen() -> Self {
        Self {
            frozen: true,
            ..Self::default()
        }
    }

    pub(crate) fn varies(&self, variation: Variation) -> bool {
        self.varied.contains(&variation)
    }

    fn pick<T>(&self, variation: Variation, usual: T, varied: T) -> T {
        if self.varies(variation) {
            varied
        } else {
            usual
        }
    }

    pub(crate) fn hostname(&self) -> &'static str {
        self.pick(Variation::Hostname, "etalon", "somewhere-else")
    }

    pub(crate) fn user(&self) -> (&'static str, u32) {
        self.pick(Variation::User, USERS[1], USERS[2])
    }

    /// The folders below `/build` that the recipe runs in and writes to.
    pub(crate) fn folders(&self) -> (&'static str, &'static str) {
        self.pick(
            Variation::BuildPath,
            ("src", "out"),
            ("another-source-folder", "another-output-folder"),
        )
    }

    /// The variables that every recipe sees, whatever the image adds. `JOBS` is left to the
    /// container, which knows its own CPUs.
    pub(crate) fn variables(&self) -> BTreeMap<String, String> {
        let locale = self.pick(Variation::Locale, "C.UTF-8", "et_EE.UTF-8");
        let (out, epoch) = (format!("/build/{}", self.folders().1), EPOCH.to_string());
        let mut variables = vec![
            ("HOME", self.pick(Variation::Environment, "/build", "/tmp")),
            ("CARGO_HOME", "/build/.cargo"),
            ("LANG", locale),
            ("LC_ALL", locale),
            ("LOGNAME", self.user().0),
            ("OUT", &out),
            (
                "PATH",
                self.pick(
                    Variation::Environment,
                    PATH,
                    "/usr/local/bin:/usr/bin:/bin:/nowhere",
                ),
            ),
            ("SOURCE_DATE_EPOCH", &epoch),
            ("TZ", self.pick(Variation::TimeZone, "UTC0", "FAR-13:45")),
            ("USER", self.user().0),
        ];
        if self.varies(Variation::Environment) {
            variables.extend([
                ("CI", "true"),
                ("ETALON_VARY", "1"),
                ("SHELL", "/bin/sh"),
                ("TERM", "dumb"),
            ]);
        }
        if !self.clock().is_empty() {
            // Waits need a running clock. File times stay true unless the clock is frozen, since
            // the inputs' times are fixed and a recipe may rely on that.
            variables.extend([
                ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
                ("FAKETIME_DISABLE_SHM", "1"),
            ]);
            variables.extend((!self.frozen).then_some(("NO_FAKE_STAT", "1")));
        }
        variables
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    /// In libfaketime's words. The offset changes every field of a date.
    fn clock(&self) -> &'static str {
        match self.frozen {
            true => "2001-02-03 04:05:06",
            false => self.pick(Variation::Clock, "", "+34585631"),
        }
    }

    /// What `sandbox.sh` reads.
    pub(crate) fn sandbox_variables(&self) -> Vec<String> {
        let (src, out) = self.folders();
        vec![
            format!("ETALON_SRC=/build/{src}"),
            format!("ETALON_OUT=/build/{out}"),
            format!("ETALON_CLOCK={}", self.clock()),
            format!("ETALON_UMASK={}", self.pick(Variation::Umask, "022", "007")),
            // Estonian sorts z before t, and writes a decimal comma.
            format!(
                "ETALON_LOCALE={}",
                self.pick(Variation::Locale, "", "et_EE")
            ),
            format!(
                "ETALON_FILE_ORDER={}",
                self.pick(Variation::FileOrder, "sorted", "reversed")
            ),
        ]
    }
}

/// The image's `/etc/passwd` and `/etc/group`.
pub(crate) fn accounts() -> (String, String) {
    let lines = USERS.map(|(name, id)| {
        (
            format!("{name}:x:{id}:{id}::/build:/bin/sh\n"),
            format!("{name}:x:{id}:\n"),
        )
    });
    lines.into_iter().collect()
}
