//! Users' text, made safe to print.

/// Keeps a name from breaking a row, or sending commands to a terminal.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Like [`one_line`], for text that may have several lines.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}
