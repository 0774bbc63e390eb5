//! The user's own arguments for `sbatch`, read as its `getopt_long` reads them.

use etalon_support::{Failure, Result};

/// Short options that take no value, and so may have another after them in the same word.
const SWITCHES: [char; 7] = ['h', 'H', 'O', 'Q', 's', 'v', 'V'];

/// Options with which Etalon could not follow its jobs: the name, the letter and the reason.
const REFUSED: [(&str, Option<char>, &str); 4] = [
    (
        "clusters",
        Some('M'),
        "would hide the jobs from `squeue`; set SLURM_CLUSTERS instead",
    ),
    (
        "wait",
        Some('W'),
        "would keep Ctrl-C from cancelling the jobs; remove it, since Etalon waits by itself",
    ),
    ("wrap", None, "would replace the jobs' script; remove it"),
    ("test-only", None, "would submit no job; remove it"),
];

pub(crate) fn check(arguments: &[String]) -> Result<()> {
    for word in arguments {
        let refused = REFUSED
            .iter()
            .find(|(name, letter, _)| spells(word, name, *letter));
        if let Some((_, _, why)) = refused {
            return Err(Failure::input(format!(
                "`{word}` in `slurm.arguments` {why}"
            )));
        }
    }
    Ok(())
}

pub(crate) fn sets_memory(arguments: &[String]) -> bool {
    let names = ["mem", "mem-per-cpu", "mem-per-gpu"];
    let is_memory = |word: &String| names.iter().any(|name| spells(word, name, None));
    arguments.iter().any(is_memory)
}

/// A long option may be abbreviated, and short ones may share a word.
fn spells(word: &str, name: &str, letter: Option<char>) -> bool {
    if let Some(long) = word.strip_prefix("--") {
        let given = long.split_once('=').map_or(long, |(given, _)| given);
        return !given.is_empty() && name.starts_with(given);
    }
    word.strip_prefix('-')
        .zip(letter)
        .is_some_and(|(letters, letter)| letters.trim_start_matches(SWITCHES).starts_with(letter))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn every_spelling_of_another_cluster_is_refused() {
        for line in [
            "--clusters=a",
            "--cluster=a",
            "--cluster a",
            "--clus=a",
            "-M a",
            "-Ma",
            "--account=x -vMa",
        ] {
            let failure = check(&words(line)).unwrap_err();
            assert!(failure.message.contains("set SLURM_CLUSTERS"), "{line}");
        }
    }

    #[test]
    fn options_that_only_look_like_refused_ones_are_accepted() {
        for line in ["--wait", "-vW", "--wra=true", "--test"] {
            assert!(check(&words(line)).is_err(), "{line}");
        }
        let harmless = "--cluster-constraint=a --wait-all-nodes=1 -AMine -w n1 --comment Mine";
        assert!(check(&words(harmless)).is_ok());
    }

    #[test]
    fn memory_counts_as_given_however_it_is_spelt() {
        for line in ["--mem=4G", "--mem 4G", "--mem-per-c=1G"] {
            assert!(sets_memory(&words(line)), "{line}");
        }
        assert!(!sets_memory(&words("--mem-bind=local")));
    }
}
