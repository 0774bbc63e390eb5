//! Everything about a build container that a recipe could notice: fixed for a build, and changed
//! on purpose by `verify --vary`.

use std::collections::BTreeMap;

use crate::tree::EPOCH;

pub(crate) const PATH: &str = "/usr/local/bin:/usr/bin:/bin";

const USERS: [(&str, u32); 3] = [("root", 0), ("builder", 1000), ("visitor", 1234)];

/// They are tried in this order, since each of the first two can hide behind later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Variation {
    Environment,
    Clock,
    Hostname,
    User,
    Umask,
    Locale,
    #[strum(to_string = "time zone")]
    TimeZone,
    #[strum(to_string = "file order")]
    FileOrder,
    #[strum(to_string = "CPU count")]
    CpuCount,
    #[strum(to_string = "build path")]
    BuildPath,
}

impl Variation {
    /// Whether it shows in the variables, and so changes a build that embeds them all.
    pub(crate) fn sets_variables(self) -> bool {
        !matches!(self, Self::Hostname | Self::Umask | Self::FileOrder)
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
    /// container, which knows how many CPUs it has.
    pub(crate) fn variables(&self) -> BTreeMap<String, String> {
        let locale = self.pick(Variation::Locale, "C.UTF-8", "et_EE.UTF-8");
        let out = format!("/build/{}", self.folders().1);
        let epoch = EPOCH.to_string();
        let longer_path = format!("{PATH}:/nowhere");
        let mut variables = vec![
            ("HOME", self.pick(Variation::Environment, "/build", "/tmp")),
            ("CARGO_HOME", "/build/.cargo"),
            ("LANG", locale),
            ("LC_ALL", locale),
            ("LOGNAME", self.user().0),
            ("OUT", &out),
            (
                "PATH",
                self.pick(Variation::Environment, PATH, &longer_path),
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
            if !self.frozen {
                variables.push(("NO_FAKE_STAT", "1"));
            }
        }
        variables
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    /// The clock's setting, as libfaketime reads it. The offset changes every field of a date.
    fn clock(&self) -> &'static str {
        if self.frozen {
            "2001-02-03 04:05:06"
        } else {
            self.pick(Variation::Clock, "", "+34585631")
        }
    }

    /// The variables that `sandbox.sh` reads.
    pub(crate) fn sandbox_variables(&self) -> Vec<String> {
        let (src, out) = self.folders();
        // Estonian sorts z before t, and writes a decimal comma.
        let locale = self.pick(Variation::Locale, "", "et_EE");
        let order = self.pick(Variation::FileOrder, "sorted", "reversed");
        vec![
            format!("ETALON_SRC=/build/{src}"),
            format!("ETALON_OUT=/build/{out}"),
            format!("ETALON_CLOCK={}", self.clock()),
            format!("ETALON_UMASK={}", self.pick(Variation::Umask, "022", "007")),
            format!("ETALON_LOCALE={locale}"),
            format!("ETALON_FILE_ORDER={order}"),
        ]
    }
}

/// The image's `/etc/passwd` and `/etc/group`.
pub(crate) fn accounts() -> (String, String) {
    let users = USERS.map(|(name, id)| format!("{name}:x:{id}:{id}::/build:/bin/sh\n"));
    let groups = USERS.map(|(name, id)| format!("{name}:x:{id}:\n"));
    (users.concat(), groups.concat())
}
