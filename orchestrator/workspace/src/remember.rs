//! Adds an engine's repository to `etalon.yaml`, and leaves the rest of the file as its owner wrote it.

use std::fs;

use serde_json::{Value, json};

use crate::{Failure, IoContext, Result, Settings, text, write_atomically, yaml};

const KEY: &str = "repositories";

impl Settings {
    pub fn remember_repository(&self, name: &str, address: &str) -> Result<()> {
        let path = self.folder.join(Self::FILE);
        // Writing through a link keeps it a link.
        let path = path.canonicalize().unwrap_or(path);
        let old = match path.exists() {
            true => text::read(&path)?,
            false => "schema: 1\n".to_owned(),
        };
        let mut wanted: Value = yaml::parse::<Option<_>>(&path, &old)?.unwrap_or(json!({}));
        wanted[KEY][name] = json!(address);
        let is_right =
            |new: &String| yaml::parse::<Value>(&path, new).is_ok_and(|new| new == wanted);
        let Some(new) = Some(edited(&old, name, address, &wanted[KEY])).filter(is_right) else {
            return Err(Failure::input(format!(
                "{} cannot be edited safely; add `{name}` under `{KEY}` yourself",
                path.display()
            )));
        };
        // The file may hold a store's password, so who may read it stays the same.
        match path.exists() {
            true => replace_keeping_mode(&path, &new),
            false => write_atomically(&path, new),
        }
    }
}

fn replace_keeping_mode(path: &std::path::Path, text: &str) -> Result<()> {
    let replace = || {
        let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        fs::write(&draft, text)?;
        fs::set_permissions(&draft, path.metadata()?.permissions())?;
        draft.persist(path)?;
        Ok(())
    };
    replace().writing(path)
}

/// JSON's strings and objects are YAML too, so they do the quoting.
fn edited(old: &str, name: &str, address: &str, all: &Value) -> String {
    let mut lines = Vec::from_iter(old.lines().map(String::from));
    let entry = |indent: &str| format!("{indent}{}: {}", json!(name), json!(address));
    let rest_of = |line: &str| Some(line.strip_prefix(KEY)?.strip_prefix(':')?.trim().to_owned());
    let heading = lines
        .iter()
        .enumerate()
        .find_map(|(at, line)| Some((at, rest_of(line)?)));
    match heading {
        None => lines.extend([format!("{KEY}:"), entry("  ")]),
        Some((at, rest)) if rest.starts_with('{') => lines[at] = format!("{KEY}: {all}"),
        Some((at, _)) => {
            let is_inside = |line: &String| line.is_empty() || line.starts_with([' ', '#']);
            let inside = (at + 1..lines.len()).take_while(|&index| is_inside(&lines[index]));
            let keys = Vec::from_iter(inside.filter_map(|index| {
                let (key, _) = lines[index].split_once(':')?;
                let indent = " ".repeat(key.len() - key.trim_start().len());
                let key = key.trim().trim_matches(['"', '\'']);
                (!key.starts_with('#')).then_some((index, indent, key == name))
            }));
            match keys.iter().find(|(.., is_own)| *is_own) {
                Some((index, indent, _)) => lines[*index] = entry(indent),
                None => lines.insert(at + 1, entry(keys.first().map_or("  ", |key| &key.1))),
            }
        }
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remember(file: &str) -> (Result<()>, String) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(Settings::FILE);
        fs::write(&path, file).unwrap();
        let settings = Settings::load(folder.path(), &|name| (name == "HOME").then(|| "/".into()));
        let changed = settings.unwrap().remember_repository("a", "/new: #place");
        (changed, fs::read_to_string(path).unwrap())
    }

    #[test]
    fn comments_and_other_settings_stay_as_they_were() {
        let entry = r#""a": "/new: #place""#;
        for (old, new) in [
            (
                "# mine\njobs: 2",
                format!("# mine\njobs: 2\nrepositories:\n  {entry}\n"),
            ),
            (
                "repositories:\n    # why\n    b: x\njobs: 2\n",
                format!("repositories:\n    {entry}\n    # why\n    b: x\njobs: 2\n"),
            ),
            (
                "repositories: # all\n  b: x\n  'a': y\n",
                format!("repositories: # all\n  b: x\n  {entry}\n"),
            ),
            (
                "repositories: {b: x}\n",
                "repositories: {\"a\":\"/new: #place\",\"b\":\"x\"}\n".into(),
            ),
        ] {
            assert_eq!(remember(old).1, new);
        }
    }

    #[test]
    fn a_file_that_an_edit_would_break_is_left_alone() {
        let (changed, text) = remember("{jobs: 2}");
        assert!(changed.unwrap_err().message.contains("yourself"));
        assert_eq!(text, "{jobs: 2}");
    }
}
