use etalon_model::one_line;
use unicode_width::UnicodeWidthStr;

/// Aligns rows in columns, two spaces apart. The columns in `right` hold numbers.
pub fn columns<const N: usize>(rows: &[[String; N]], right: &[usize]) -> String {
    let rows = Vec::from_iter(
        rows.iter()
            .map(|row| row.each_ref().map(|cell| one_line(cell))),
    );
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .enumerate()
            .map(|(column, (cell, width))| {
                let padding = " ".repeat(width - cell.width());
                if right.contains(&column) {
                    padding + cell
                } else {
                    format!("{cell}{padding}")
                }
            });
        format!("{}\n", Vec::from_iter(cells).join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// At most `width` characters, with the middle left out, since both ends of a name tell.
pub fn clip(text: &str, width: usize) -> String {
    let all = Vec::from_iter(text.chars());
    if all.len() <= width {
        return text.to_owned();
    }
    let (start, end) = (width / 3, width - width / 3 - 1);
    String::from_iter([&all[..start], &['…'], &all[all.len() - end..]].concat())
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
