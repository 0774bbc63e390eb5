use itertools::{Itertools, chain};
use unicode_width::UnicodeWidthStr;

use crate::one_line;

/// Aligns rows in columns, two spaces apart. The columns in `right` hold numbers.
pub fn columns<const N: usize>(rows: &[[String; N]], right: &[usize]) -> String {
    let rows: Vec<_> = rows
        .iter()
        .map(|row| row.each_ref().map(|cell| one_line(cell)))
        .collect();
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let mut cells = row.iter().enumerate().map(|(column, cell)| {
            let padding = " ".repeat(widths[column] - cell.width());
            if right.contains(&column) {
                padding + cell
            } else {
                format!("{cell}{padding}")
            }
        });
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// Like [`columns`], under a heading.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    right: &[usize],
) -> String {
    let all: Vec<_> = chain!([heading.map(String::from)], rows).collect();
    columns(&all, right)
}

/// Cuts text to `width` characters by leaving out the middle, since both ends of a name matter.
pub fn clip(text: &str, width: usize) -> String {
    let all: Vec<_> = text.chars().collect();
    if all.len() <= width {
        return text.to_owned();
    }
    let start = width / 3;
    let end = width - width / 3 - 1;
    chain!(&all[..start], &['…'], &all[all.len() - end..]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_and_control_characters_keep_the_columns_straight() {
        let rows = [["日本", "1"], ["a\nb\x1b", "22"]].map(|row| row.map(String::from));
        assert_eq!(columns(&rows, &[1]), "日本   1\na b   22\n");
    }
}
