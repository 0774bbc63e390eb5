//! Whole numbers as a spreadsheet formats them, such as `1,234,567`, `1.234.567` and `12.000`.

const GROUP_MARKS: [char; 7] = [',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}'];

#[derive(Debug, PartialEq)]
pub(super) enum BadNumber {
    /// This includes `1.2E+09`, which has lost digits.
    NotWhole,
    Ambiguous,
}

/// Reads the numbers of one file, which all have the same decimal mark.
pub(super) struct Numbers {
    /// The decimal mark that goes with the file's delimiter.
    usual_mark: Option<char>,
    /// The decimal mark that an earlier number has shown.
    known_mark: Option<char>,
}

impl Numbers {
    pub(super) fn between(delimiter: u8) -> Self {
        Self {
            usual_mark: match delimiter {
                b',' => Some('.'),
                b';' => Some(','),
                _ => None,
            },
            known_mark: None,
        }
    }

    pub(super) fn read(&mut self, text: &str) -> Result<u64, BadNumber> {
        if let Ok(number) = text.parse() {
            return Ok(number);
        }
        let mut marks = text.matches(GROUP_MARKS);
        let lone_usual_mark = self.usual_mark.filter(|&usual| {
            marks.next().is_some_and(|mark| mark.starts_with(usual)) && marks.next().is_none()
        });
        let mark = match (
            self.known_mark.or(lone_usual_mark),
            whole_number(text, '.'),
            whole_number(text, ','),
        ) {
            (_, point, comma) if point == comma => return point.ok_or(BadNumber::NotWhole),
            (Some(mark), ..) => mark,
            (None, Some(_), Some(_)) => return Err(BadNumber::Ambiguous),
            (None, Some(_), None) => '.',
            (None, None, _) => ',',
        };
        self.known_mark = Some(mark);
        whole_number(text, mark).ok_or(BadNumber::NotWhole)
    }
}

fn whole_number(text: &str, decimal_mark: char) -> Option<u64> {
    let (whole, fraction) = text.split_once(decimal_mark).unwrap_or((text, "0"));
    let groups: Vec<_> = whole.split(GROUP_MARKS).collect();
    let is_grouped = groups.len() == 1
        || ((1..=3).contains(&groups[0].len()) && groups[1..].iter().all(|group| group.len() == 3));
    let is_whole = fraction.bytes().all(|digit| digit == b'0');
    groups
        .concat()
        .parse()
        .ok()
        .filter(|_| is_grouped && is_whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last(delimiter: u8, cells: &[&str]) -> Result<u64, BadNumber> {
        let mut numbers = Numbers::between(delimiter);
        cells.iter().try_fold(0, |_, cell| numbers.read(cell))
    }

    #[test]
    fn three_decimals_are_not_taken_for_thousands() {
        assert_eq!(last(b',', &["12.000"]), Ok(12));
        assert_eq!(last(b';', &["12,000"]), Ok(12));
        assert_eq!(last(b'\t', &["1234.000", "12.000"]), Ok(12));
        assert_eq!(last(b',', &["1,234.000"]), Ok(1234));
        assert_eq!(last(b',', &["12.345"]), Err(BadNumber::NotWhole));
    }

    #[test]
    fn thousands_are_not_taken_for_three_decimals() {
        assert_eq!(last(b',', &["12,345", "12,000"]), Ok(12_000));
        assert_eq!(last(b';', &["12.345", "12.000"]), Ok(12_000));
        assert_eq!(last(b',', &["1.234.567", "12.000"]), Ok(12_000));
        assert_eq!(last(b';', &["12 000,00"]), Ok(12_000));
    }

    #[test]
    fn a_number_that_could_be_either_is_refused() {
        for (delimiter, cell) in [(b'\t', "12.000"), (b';', "12.000"), (b',', "12,000")] {
            assert_eq!(last(delimiter, &[cell]), Err(BadNumber::Ambiguous));
        }
        assert_eq!(
            last(b',', &["12.000", "1.234.567"]),
            Err(BadNumber::NotWhole)
        );
    }
}
