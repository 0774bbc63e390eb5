//! `ETALON_*` variables over `etalon.yaml` over defaults. Flags, which beat both, are the binary's.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use etalon_support::{Failure, Result};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IntoDeserializer};

use crate::yaml::{self, Schema};
use crate::{GateSettings, HistorySettings, Platform, ServerSettings, SlurmSettings};

/// Where the download clients run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Downloads {
    /// On the host if it has the client, else in a container.
    #[default]
    Auto,
    Host,
    Container,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// Where `etalon.yaml` is, or would be.
    pub folder: PathBuf,
    pub cache_dir: PathBuf,
    pub data_dir: PathBuf,
    pub host_lock: PathBuf,
    pub jobs: NonZeroUsize,
    pub platform: Platform,
    pub downloads: Downloads,
    pub download_image: String,
    /// The default is the mirror that apt is set to use.
    pub debian_mirror: Option<String>,
    pub debian_snapshot: Option<String>,
    pub stores: Vec<String>,
    pub trusted_keys: Vec<String>,
    /// Each engine's repository, by the engine's name.
    pub repositories: BTreeMap<String, String>,
    /// This is `None` if the file has no `gate` key.
    pub gate: Option<GateSettings>,
    pub history: HistorySettings,
    pub server: ServerSettings,
    pub slurm: SlurmSettings,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default, rename = "schema")]
    _schema: Schema,
    cache_dir: Option<PathBuf>,
    data_dir: Option<PathBuf>,
    host_lock: Option<PathBuf>,
    jobs: Option<NonZeroUsize>,
    platform: Option<Platform>,
    downloads: Option<Downloads>,
    download_image: Option<String>,
    debian_mirror: Option<String>,
    debian_snapshot: Option<String>,
    stores: Option<List>,
    trusted_keys: Option<List>,
    repositories: Option<BTreeMap<String, String>>,
    gate: Option<GateSettings>,
    history: Option<HistorySettings>,
    server: Option<ServerSettings>,
    slurm: Option<SlurmSettings>,
}

/// Its errors quote no value, since one may hold a password.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text, or a list of texts")]
enum List {
    One(String),
    Many(Vec<String>),
}

impl List {
    fn into_vec(self) -> Vec<String> {
        match self {
            Self::One(only) => vec![only],
            Self::Many(all) => all,
        }
    }
}

impl Settings {
    pub(crate) const FILE: &str = "etalon.yaml";

    pub fn database(&self) -> PathBuf {
        self.data_dir.join("history.db")
    }

    /// Reads `etalon.yaml` in `folder`, if it is there. Its paths are relative to that folder.
    pub fn load(folder: &Path, variables: &dyn Fn(&str) -> Option<OsString>) -> Result<Self> {
        let path = folder.join(Self::FILE);
        let misnamed = path.with_extension("yml");
        let file = if path.exists() {
            yaml::read::<Option<Written>>(&path)?
        } else if misnamed.exists() {
            return Err(Failure::input(format!(
                "{} would be ignored; rename it to {}",
                misnamed.display(),
                Self::FILE
            )));
        } else {
            None
        };
        let file = file.unwrap_or_default();
        let env = Variables(variables);
        let place = |name, written: Option<PathBuf>| {
            env.path(name)
                .or(written.map(|path| folder.join(env.expand_home(path))))
        };
        let expand_home = |text: String| env.expand_home(text.into()).display().to_string();
        let jobs = env.parsed("ETALON_JOBS", |text| {
            text.parse().map_err(|_| "not a count".into())
        });
        let listed = |list: Option<List>| list.into_iter().flat_map(List::into_vec);
        let store = |address: String| {
            if address.contains(':') {
                address
            } else {
                folder.join(expand_home(address)).display().to_string()
            }
        };
        let repositories = file.repositories.into_iter().flatten();
        let slurm = file.slurm.unwrap_or_default();
        Ok(Self {
            slurm: SlurmSettings {
                partition: env.over("ETALON_SLURM_PARTITION", slurm.partition)?,
                constraint: env.over("ETALON_SLURM_CONSTRAINT", slurm.constraint)?,
                time_limit: env.over("ETALON_SLURM_TIME_LIMIT", slurm.time_limit)?,
                folder: place("ETALON_SLURM_FOLDER", slurm.folder),
                store: env.over("ETALON_SLURM_STORE", slurm.store.map(store))?,
                arguments: slurm.arguments,
            },
            folder: folder.to_owned(),
            stores: (env.list("ETALON_STORES"))
                .unwrap_or_else(|| listed(file.stores).map(store).collect()),
            trusted_keys: (env.list("ETALON_TRUSTED_KEYS"))
                .unwrap_or_else(|| listed(file.trusted_keys).map(expand_home).collect()),
            repositories: repositories
                .map(|(name, address)| (name, expand_home(address)))
                .collect(),
            gate: file.gate,
            history: file.history.unwrap_or_default(),
            server: file.server.unwrap_or_default(),
            cache_dir: place("ETALON_CACHE_DIR", file.cache_dir)
                .map_or_else(|| env.xdg("CACHE", ".cache"), Ok)?,
            data_dir: place("ETALON_DATA_DIR", file.data_dir)
                .map_or_else(|| env.xdg("DATA", ".local/share"), Ok)?,
            // Not under TMPDIR, which differs between the users whom the lock keeps apart.
            host_lock: place("ETALON_HOST_LOCK", file.host_lock)
                .unwrap_or_else(|| "/tmp/etalon-host.lock".into()),
            jobs: jobs?.or(file.jobs).unwrap_or_else(|| {
                std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
            }),
            platform: env
                .over("ETALON_PLATFORM", file.platform)?
                .unwrap_or_else(Platform::host),
            downloads: env
                .over("ETALON_DOWNLOADS", file.downloads)?
                .unwrap_or_default(),
            download_image: env
                .over("ETALON_DOWNLOAD_IMAGE", file.download_image)?
                .unwrap_or_else(|| "debian:stable-slim".into()),
            debian_mirror: env.over("ETALON_DEBIAN_MIRROR", file.debian_mirror)?,
            debian_snapshot: env.over("ETALON_DEBIAN_SNAPSHOT", file.debian_snapshot)?,
        })
    }
}

struct Variables<'a>(&'a dyn Fn(&str) -> Option<OsString>);

impl Variables<'_> {
    fn get(&self, name: &str) -> Option<OsString> {
        self.0(name).filter(|value| !value.is_empty())
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        std::path::absolute(self.get(name)?).ok()
    }

    /// No shell reads the file, so `~/cache` would otherwise name a folder that is called `~`.
    fn expand_home(&self, path: PathBuf) -> PathBuf {
        match (path.strip_prefix("~"), self.path("HOME")) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path,
        }
    }

    /// Items between commas. One that names a file or a folder is made absolute.
    fn list(&self, name: &str) -> Option<Vec<String>> {
        let text = self.get(name)?.to_string_lossy().into_owned();
        let items = text
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty());
        let absolute = |item: &str| match Path::new(item).canonicalize() {
            Ok(path) => path.to_string_lossy().into_owned(),
            Err(_) => item.to_owned(),
        };
        Some(items.map(absolute).collect())
    }

    fn parsed<T>(&self, name: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>> {
        let Some(value) = self.get(name) else {
            return Ok(None);
        };
        let value = value.to_string_lossy();
        parse(&value)
            .map(Some)
            .map_err(|why| Failure::input(format!("{name}={value}: {why}")))
    }

    fn over<T: DeserializeOwned>(&self, name: &str, written: Option<T>) -> Result<Option<T>> {
        let value = self.parsed(name, |text| {
            T::deserialize(text.into_deserializer())
                .map_err(|e: serde::de::value::Error| e.to_string())
        });
        Ok(value?.or(written))
    }

    fn xdg(&self, kind: &str, under_home: &str) -> Result<PathBuf> {
        self.path(&format!("XDG_{kind}_HOME"))
            .or_else(|| Some(self.path("HOME")?.join(under_home)))
            .map(|folder| folder.join("etalon"))
            .ok_or_else(|| {
                Failure::environment(format!("HOME is not set; set it or ETALON_{kind}_DIR"))
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &str, variables: &[(&str, &str)]) -> Result<Settings> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("etalon.yaml"), file).unwrap();
        Settings::load(folder.path(), &|name| {
            let mut all = variables.iter().chain(&[("HOME", "/home/a")]);
            all.find(|(key, _)| *key == name)
                .map(|(_, value)| value.into())
        })
    }

    #[test]
    fn variables_beat_the_file_and_the_file_beats_defaults() {
        let file = include_str!("../tests/fixtures/v1/etalon.yaml");
        let settings = load(file, &[("ETALON_JOBS", "7")]).unwrap();
        assert_eq!(settings.jobs.get(), 7);
        assert_eq!(settings.downloads, Downloads::Container);
        assert!(settings.cache_dir.ends_with("scratch/cache") && settings.cache_dir.is_absolute());
        assert_eq!(settings.data_dir, Path::new("/home/a/.local/share/etalon"));
        assert_eq!(load("# empty\n", &[]).unwrap().downloads, Downloads::Auto);
    }

    #[test]
    fn a_tilde_stands_for_the_home_folder() {
        let file = "cache_dir: ~/cache\nstores: ~/store\nrepositories: {a: ~/src/a, b: 'host:~/b'}";
        let settings = load(file, &[]).unwrap();
        assert_eq!(settings.cache_dir, Path::new("/home/a/cache"));
        assert_eq!(settings.stores, ["/home/a/store"]);
        assert_eq!(settings.repositories["a"], "/home/a/src/a");
        assert_eq!(settings.repositories["b"], "host:~/b");
    }

    #[test]
    fn a_bad_value_is_named() {
        let message = |file, variables| load(file, variables).unwrap_err().message;
        assert!(message("", &[("ETALON_JOBS", "0")]).starts_with("ETALON_JOBS=0"));
        assert!(message("", &[("ETALON_DOWNLOADS", "x")]).contains("`container`"));
        assert!(
            message("\njbos: 2", &[]).ends_with(":2: unknown key `jbos`; did you mean `jobs`?")
        );
    }
}
