//! Finds dates, times and paths among the strings that only one side has.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::bytes::{MOST_STRINGS, SHORTEST_STRING, common_prefix, strings, unshared};
use crate::findings::{Findings, Suspect};
use crate::pairing::Pairing;
use crate::printable;

const DAY: &str = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)";
const MONTH: &str = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)";
const YEAR: &str = r"(?:19|2\d)\d\d";
const CLOCK: &str = r"(?:[01]\d|2[0-3]):[0-5]\d:[0-6]\d";

// In each pattern the first group that takes part is the value.
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let zone = r"(?: [AP]M)?(?: [A-Z]{2,5}| [+-]\d{2,4})?";
    let date_output = format!(r"{DAY} {MONTH} [ \d]?\d {CLOCK}{zone} {YEAR}");
    let mail = format!(r"{DAY},? [ \d]?\d {MONTH} {YEAR}(?: {CLOCK}{zone})?");
    let c_macro = format!(r"{MONTH} [ \d]?\d {YEAR}");
    let iso =
        format!(r"{YEAR}-(?:0[1-9]|1[0-2])-[0-3]\d(?:[T ]{CLOCK}(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?)?");
    pattern(&format!("({date_output}|{mail}|{c_macro}|{iso})"))
});
static TIME: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?:^|[^\d:])({CLOCK})(?:$|[^\d:]|:\D)")));
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    let part = r"[\w.+@~-]+";
    let source = format!(r"(/?(?:{part}/)*{part}\.(?:rs|(?:cpp|cxx|cc|hpp|c|h)\b))");
    let absolute = format!(r"(?:^|[^\w/.:<])((?:/{part}){{2,}})");
    pattern(&format!(r"{absolute}|{source}|^(/[a-z][\w.-]{{2,}})$"))
});

fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source)
        .unicode(false)
        .build()
        .expect("the patterns above are valid")
}

/// Searches a program's data, and says whether a string accounts for some of the difference.
pub(crate) fn in_data(a: &[u8], b: &[u8], place: &str, findings: &mut Findings) -> bool {
    let (only_a, only_b) = unshared(strings(a), strings(b));
    let a = without_tails(&only_a, &only_b);
    let b = without_tails(&only_b, &only_a);
    let found = search(&a, &b, place, findings);
    let changed = changed_string(&a, &b, &found);
    if let Some((x, y)) = changed {
        findings.suspect(Suspect::String, place, x, y);
    }
    changed.is_some() || !found.is_empty()
}

/// Drops the strings that `other` has too, but for a few leading bytes: those are the end of a
/// number that happens to be printable.
fn without_tails<'a>(strings: &[&'a [u8]], other: &[&'a [u8]]) -> Vec<&'a [u8]> {
    // A path that gains a short first folder is a real change.
    let tails = |string: &'a [u8]| {
        (1..SHORTEST_STRING)
            .take_while(|&n| string[n - 1] != b'/')
            .map(|n| &string[n..])
    };
    let whole: HashSet<_> = other.iter().copied().collect();
    let cut: HashSet<_> = other.iter().copied().flat_map(tails).collect();
    let shared =
        |string: &'a [u8]| cut.contains(string) || tails(string).any(|tail| whole.contains(tail));
    strings
        .iter()
        .copied()
        .filter(|string| !shared(string))
        .collect()
}

/// A string that differs in more than the patterns already `found`, and its likeliest counterpart.
fn changed_string<'a>(
    a: &[&'a [u8]],
    b: &[&'a [u8]],
    found: &[&Regex],
) -> Option<(&'a [u8], &'a [u8])> {
    // Numbers that happen to be printable are not worth showing.
    let wordy = |string: &[u8]| {
        string
            .windows(4)
            .any(|run| run.iter().all(u8::is_ascii_lowercase))
    };
    let rest = |string: &[u8]| {
        found.iter().fold(string.to_vec(), |rest, pattern| {
            pattern.replace_all(&rest, b"").into_owned()
        })
    };
    let [a, b] = [a, b].map(|side| {
        let rests = side.iter().map(|string| (*string, rest(string)));
        rests.filter(|(_, rest)| wordy(rest)).collect::<Vec<_>>()
    });
    let pairing = Pairing::new(&a, &b).by(|(_, rest)| Some(rest));
    let (x, _) = pairing.only_in_a().next()?;
    let (y, _) = pairing
        .only_in_b()
        .min_by_key(|(y, _)| Reverse(common_prefix(x, y)))?;
    Some((x, y))
}

/// Searches bytes in which other strings are expected to change, too.
pub(crate) fn in_metadata(a: &[u8], b: &[u8], place: &str, findings: &mut Findings) {
    let (a, b) = unshared(strings(a), strings(b));
    search(&a, &b, place, findings);
}

/// Records the suspects, and returns the patterns of those that it found.
fn search(a: &[&[u8]], b: &[&[u8]], place: &str, findings: &mut Findings) -> Vec<&'static Regex> {
    let mut found = Vec::new();
    if a.is_empty() || b.is_empty() {
        return found;
    }
    // A compiler's version carries its release date, which is not reported separately.
    let version = |date: &[u8]| {
        let holds = |text: &str| text.as_bytes().windows(date.len()).any(|part| part == date);
        findings
            .causes
            .iter()
            .any(|cause| cause.kind == Suspect::Compiler && holds(&cause.a))
    };
    let (mut dates, other_dates) = unshared(values(&DATE, a), values(&DATE, b));
    dates.retain(|date| !version(date));
    if let (Some(x), Some(y)) = (dates.first(), other_dates.first()) {
        findings.suspect(Suspect::Date, place, x, y);
        found.push(&*DATE);
    }
    let [times, other_times] = [a, b].map(|strings| {
        let undated: Vec<_> = strings
            .iter()
            .flat_map(|string| DATE.split(string))
            .collect();
        values(&TIME, &undated)
    });
    let (times, other_times) = unshared(times, other_times);
    if let (Some(x), Some(y)) = (times.first(), other_times.first()) {
        findings.suspect(Suspect::Time, place, x, y);
        found.push(&*TIME);
    }
    let (paths, other_paths) = unshared(values(&PATH, a), values(&PATH, b));
    if let Some((x, y)) = counterparts(&paths, &other_paths) {
        findings.suspect(Suspect::Path, place, x, y);
        found.push(&*PATH);
    }
    found
}

/// Finds paths of one file in two folders, or else two absolute paths.
fn counterparts<'a>(a: &[&'a [u8]], b: &[&'a [u8]]) -> Option<(&'a [u8], &'a [u8])> {
    let file_name = |path: &'a [u8]| path.rsplit(|&byte| byte == b'/').next();
    let by_name: HashMap<_, _> = b
        .iter()
        .rev()
        .map(|path| (file_name(path), *path))
        .collect();
    let absolute = |paths: &[&'a [u8]]| paths.iter().copied().find(|path| path.starts_with(b"/"));
    a.iter()
        .find_map(|path| Some((*path, *by_name.get(&file_name(path))?)))
        .or_else(|| absolute(a).zip(absolute(b)))
}

fn values<'a>(pattern: &Regex, strings: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let matches = strings
        .iter()
        .flat_map(|string| pattern.captures_iter(string));
    let values =
        matches.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.as_bytes()));
    values.take(MOST_STRINGS).collect()
}

/// Records that B has `second` before `first`.
pub(crate) fn reordered(first: &str, second: &str, place: &str, findings: &mut Findings) {
    let (first, second) = printable::contrast(first.as_bytes(), second.as_bytes(), 40);
    let a = format!("{first} before {second}");
    let b = format!("{second} before {first}");
    findings.suspect(Suspect::Order, place, a, b);
}

/// Records that one function is called `a` in A and `b` in B.
pub(crate) fn renamed(a: &str, b: &str, place: &str, findings: &mut Findings) {
    let [x, y] = [a, b].map(printable::demangle);
    if x == y {
        findings.suspect(Suspect::SymbolHash, place, a, b);
    } else {
        findings.suspect(Suspect::Name, place, x, y);
    }
}
