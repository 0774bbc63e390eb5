//! An engine that is given as `cmd:PROGRAM ARGUMENTS`. It is split into words here, and no shell runs it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf, absolute};

use etalon_model::COMMAND_PREFIX;
use etalon_model::protocol::Runner;
use etalon_support::{Failure, Result};
use itertools::Itertools;

const MODULE: &str = "{wasm}";

#[derive(Clone)]
pub struct CommandLine {
    pub program: PathBuf,
    arguments: Vec<String>,
}

impl CommandLine {
    pub fn of_engine(name: &str) -> Result<Self> {
        Self::parse(name.trim_start_matches(COMMAND_PREFIX))
            .map_err(|failure| failure.about(format!("engine {name:?}")))
    }

    fn parse(line: &str) -> Result<Self> {
        let words = shlex::split(line)
            .ok_or_else(|| Failure::input("a quote or a backslash is left open; close it"))?;
        let has_module = |arguments: &[String]| arguments.iter().any(|word| word.contains(MODULE));
        let Some((program, arguments)) = words.split_first().filter(|(_, rest)| has_module(rest))
        else {
            return Err(Failure::input(format!(
                "it would not be given the benchmark; write a program, and {MODULE} among its arguments"
            )));
        };
        if let Some(word) = arguments
            .iter()
            .find(|word| ["|", "||", "&&", ";", "<", ">", ">>", "2>"].contains(&word.as_str()))
        {
            return Err(Failure::input(format!(
                "no shell runs it, so `{word}` would be an argument; put the line in a script, and name that"
            )));
        }
        Ok(Self {
            program: find_program(program)?,
            arguments: arguments.to_vec(),
        })
    }

    /// The command runs in the guest's folder, so an argument that names a file here gets its full path.
    /// A bare word does not, since it may be a subcommand.
    pub(crate) fn runner(&self, module: &Path) -> Runner {
        let expand = |word: &String| -> OsString {
            match absolute(word) {
                Ok(path) if word.contains(['/', '.']) && path.is_file() => path.into(),
                _ => word
                    .split(MODULE)
                    .map(OsStr::new)
                    .collect_vec()
                    .join(module.as_os_str()),
            }
        };
        Runner::Command(
            self.program.clone().into(),
            self.arguments.iter().map(expand).collect(),
        )
    }
}

/// A link is not followed, since some programs go by the name that they are called by.
fn find_program(name: &str) -> Result<PathBuf> {
    let candidates = if name.contains('/') {
        vec![PathBuf::from(name)]
    } else {
        let folders = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&folders)
            .map(|folder| folder.join(name))
            .collect()
    };
    let is_program = |path: &PathBuf| {
        path.metadata()
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let found = candidates.into_iter().find(is_program);
    found.and_then(|path| absolute(path).ok()).ok_or_else(|| {
        Failure::input(format!(
            "there is no program {name:?}; install it, or give its path"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_words_arrive_as_they_were_quoted_and_the_path_stays_one_word() {
        let mut random = fastrand::Rng::with_seed(18);
        let module = "/a b/$(x);'\".wasm";
        for _ in 0..500 {
            let mut word = || {
                let letters = (0..random.usize(2..9))
                    .map(|_| random.choice([' ', '\'', '"', '\\', '$', '*', '#', 'é', '\n']));
                letters.flatten().collect::<String>()
            };
            let words = [word(), format!("--in={MODULE}"), word()];
            let line = shlex::try_join(words.iter().map(String::as_str)).unwrap();
            let command = CommandLine::parse(&format!("sh {line}")).unwrap();
            let Runner::Command(_, arguments) = command.runner(module.as_ref()) else {
                panic!("{line}");
            };
            assert_eq!(
                arguments,
                words.map(|word| OsString::from(word.replace(MODULE, module)))
            );
            assert!(CommandLine::parse(&format!("sh {}", word())).is_err());
        }
    }
}
