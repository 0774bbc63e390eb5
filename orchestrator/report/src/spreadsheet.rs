//! Writes CSV that is safe to open in a spreadsheet.

use std::borrow::Cow;

use etalon_support::{Failure, Result};
use serde::Serialize;

/// Keeps a spreadsheet from running a text as a formula. Flags such as `-O opt-level=0` can call
/// nothing, and stay as they are.
pub(crate) fn escape_formula(text: &str) -> Cow<'_, str> {
    let is_flag = || {
        text[1..].starts_with(|c: char| c.is_ascii_alphabetic() || c == '-')
            && !text.contains(['(', '|', '!'])
    };
    if text.starts_with(['=', '+', '@', '\t', '\r']) || (text.starts_with('-') && !is_flag()) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

pub(crate) fn to_csv(rows: impl IntoIterator<Item = impl Serialize>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.serialize(row).map_err(Failure::input)?;
    }
    String::from_utf8(writer.into_inner().map_err(Failure::input)?).map_err(Failure::input)
}
