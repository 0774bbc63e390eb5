//! From the words on a command line or in a suite to benchmarks.

use std::fmt;
use std::path::{Path, PathBuf};

use etalon_support::{Failure, IoContext, Result, did_you_mean, text};

use crate::{Kind, Target, Workspace};

#[derive(Clone, Debug)]
pub enum ResolvedBenchmark {
    /// All of a recipe's modules, or the one with this name.
    Recipe(Box<Target>, Option<String>),
    /// A module that someone else built, by its absolute path.
    Module(PathBuf),
}

impl ResolvedBenchmark {
    pub fn recipe(&self) -> Option<&Target> {
        match self {
            Self::Recipe(target, _) => Some(target),
            Self::Module(_) => None,
        }
    }

    fn includes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Recipe(a, module), Self::Recipe(b, other_module)) => {
                a.is(b) && (module.is_none() || module == other_module)
            }
            (Self::Module(a), Self::Module(b)) => a == b,
            _ => false,
        }
    }
}

/// Writes the benchmark as a suite would list it.
impl fmt::Display for ResolvedBenchmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recipe(target, None) => target.fmt(f),
            Self::Recipe(target, Some(module)) => write!(f, "{target}/{module}"),
            Self::Module(path) => path.display().fmt(f),
        }
    }
}

impl Workspace {
    /// The benchmarks of one of [`Self::suite_names`].
    pub fn suite(&self, name: &str) -> Result<Vec<ResolvedBenchmark>> {
        let found = self.locate(format!("suites/{name}.suite"))?;
        let path = found.map_or_else(
            || name.into(),
            |(path, _)| path.to_string_lossy().into_owned(),
        );
        self.select_with_suites(&[], &[path])
    }

    /// Expands names, suites, globs and paths, in order and each benchmark once.
    pub fn select_benchmarks(&self, words: &[String]) -> Result<Vec<ResolvedBenchmark>> {
        self.select_with_suites(words, &[])
    }

    /// Expands `words`, and then what these suite files list. A suite's name serves for its file.
    pub fn select_with_suites(
        &self,
        words: &[String],
        suites: &[String],
    ) -> Result<Vec<ResolvedBenchmark>> {
        let mut selection = Selection {
            workspace: self,
            chosen: Vec::new(),
            open_suites: Vec::new(),
            finished_suites: Vec::new(),
        };
        for word in words {
            selection.add(word, Path::new(""))?;
        }
        for suite in suites {
            let mut path = PathBuf::from(suite);
            if !path.exists()
                && let Some((named, _)) = self.locate(format!("suites/{suite}.suite"))?
            {
                path = named;
            }
            selection.add_suite(&path)?;
        }
        Ok(selection.chosen)
    }
}

pub fn is_module(word: &str) -> bool {
    word.to_lowercase().ends_with(".wasm") || is_text_module(word.as_ref())
}

pub fn is_text_module(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("wat"))
}

/// The absolute path of a regular file.
pub fn existing_file(path: &Path) -> Result<PathBuf> {
    if !path.metadata().reading(path)?.is_file() {
        return Err(Failure::input(format!(
            "{} is not a regular file",
            path.display()
        )));
    }
    // The folder is resolved and the name kept, since expected output lies beside a link too.
    let absolute = std::path::absolute(path).reading(path)?;
    match (absolute.parent(), absolute.file_name()) {
        (Some(folder), Some(name)) => Ok(folder.canonicalize().reading(path)?.join(name)),
        _ => Ok(absolute),
    }
}

struct Selection<'a> {
    workspace: &'a Workspace,
    chosen: Vec<ResolvedBenchmark>,
    open_suites: Vec<PathBuf>,
    finished_suites: Vec<PathBuf>,
}

impl Selection<'_> {
    /// Paths are relative to `base`.
    fn add(&mut self, word: &str, base: &Path) -> Result<()> {
        let path = base.join(word);
        if word.ends_with(".suite") {
            return self.add_suite(&path);
        }
        // Sightglass's native engine takes a library of this name in a module's place.
        if is_module(word) || path.ends_with("benchmark.so") {
            self.choose(ResolvedBenchmark::Module(existing_file(&path)?));
            return Ok(());
        }
        if word.contains(['*', '?', '[', '{']) {
            // A recipe's name stands for all of its modules.
            return self.add_matches(word.strip_suffix("/*").unwrap_or(word));
        }
        let name = self.name_of_folder(&path).filter(|_| word.contains('/'));
        let name = name.as_deref().unwrap_or(word);
        let (recipe, module) = name.split_once('/').unwrap_or((name, ""));
        if let Some(target) = self.workspace.target(Kind::Benchmark, recipe)? {
            let module = (!module.is_empty()).then(|| module.to_owned());
            self.choose(ResolvedBenchmark::Recipe(Box::new(target), module));
            return Ok(());
        }
        if let Some((suite, _)) = self.workspace.locate(format!("suites/{word}.suite"))? {
            return self.add_suite(&suite);
        }
        let names = [
            self.workspace.names(Kind::Benchmark)?,
            self.workspace.suite_names()?,
        ];
        let next = did_you_mean(word, names.concat()).unwrap_or_else(|| {
            "see `etalon list`, or give the path of a .wasm, .wat or .suite file".into()
        });
        Err(Failure::input(format!(
            "no benchmark or suite named `{word}`; {next}"
        )))
    }

    /// A shell completes `benchmarks/zstd/`, so that stands for `zstd`.
    fn name_of_folder(&self, path: &Path) -> Option<String> {
        let benchmarks = self
            .workspace
            .root()?
            .join("benchmarks")
            .canonicalize()
            .ok()?;
        let path = path.canonicalize().ok()?;
        Some(path.strip_prefix(benchmarks).ok()?.to_str()?.to_owned())
    }

    fn add_matches(&mut self, pattern: &str) -> Result<()> {
        let glob = globset::Glob::new(pattern)
            .map_err(Failure::input)?
            .compile_matcher();
        let mut matches = Vec::new();
        for name in self.workspace.names(Kind::Benchmark)? {
            if glob.is_match(&name) {
                matches.extend(self.workspace.target(Kind::Benchmark, &name)?);
            }
        }
        if matches.is_empty() {
            return Err(Failure::input(format!(
                "no benchmark matches `{pattern}`; see `etalon list`"
            )));
        }
        // The catalogue stands in only for what the workspace lacks, but `**` takes both.
        if pattern != "**" && matches.iter().any(|target| !target.embedded) {
            matches.retain(|target| !target.embedded);
        }
        for target in matches {
            self.choose(ResolvedBenchmark::Recipe(Box::new(target), None));
        }
        Ok(())
    }

    fn add_suite(&mut self, path: &Path) -> Result<()> {
        let identity = path.canonicalize().reading(path)?;
        if self.finished_suites.contains(&identity) {
            return Ok(());
        }
        let refuse = |why| Err(Failure::input(format!("{} {why}", path.display())));
        if self.open_suites.contains(&identity) {
            return refuse("includes itself; remove that line");
        }
        let text = text::read(path)?;
        if text::entries(&text).next().is_none() {
            return refuse("lists no benchmark; add a name or a path a line");
        }
        self.open_suites.push(identity);
        let folder = path.parent().unwrap_or(path);
        for (number, line) in text::entries(&text) {
            let word = match line.split_once(" #") {
                Some((word, _comment)) if !folder.join(line).exists() => word.trim_end(),
                _ => line,
            };
            self.add(word, folder)
                .map_err(|failure| failure.about(format!("{}:{number}", path.display())))?;
        }
        self.finished_suites.extend(self.open_suites.pop());
        Ok(())
    }

    fn choose(&mut self, benchmark: ResolvedBenchmark) {
        if !self.chosen.iter().any(|chosen| chosen.includes(&benchmark)) {
            self.chosen.retain(|chosen| !benchmark.includes(chosen));
            self.chosen.push(benchmark);
        }
    }
}
