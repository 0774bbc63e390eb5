//! Fits a function's name in a column.

use etalon_support::clip;
use itertools::chain;

/// Gives up the innermost generic arguments first, then the paths of modules, and then the middle.
pub fn shorten(name: &str, width: usize) -> String {
    // `<Type as Trait>::method` names its type one level down.
    let least = usize::from(name.starts_with('<'));
    let bare = to_depth(name, least);
    let forms = (least..4).rev().map(|depth| to_depth(name, depth));
    let mut forms = chain!([name.to_owned()], forms);
    let fitting = forms.find(|form| form.chars().count() <= width);
    fitting.unwrap_or_else(|| clip(&without_modules(&bare), width))
}

fn to_depth(name: &str, deepest: usize) -> String {
    let mut kept = String::new();
    let mut depth = 0_usize;
    let mut previous = ' ';
    for c in name.chars() {
        depth = depth.saturating_sub(usize::from(c == '>' && previous != '-'));
        if depth <= deepest {
            kept.push(c);
        }
        if c == '<' && depth == deepest {
            kept.push('…');
        }
        depth += usize::from(c == '<');
        previous = c;
    }
    kept
}

/// Keeps the last two parts of each path, or the last one where that is a type.
fn without_modules(name: &str) -> String {
    let pieces = name
        .split_inclusive(['<', '>', ' ', '(', ',', '&'])
        .map(|piece| {
            let parts: Vec<_> = piece.split("::").collect();
            let is_type = parts[parts.len() - 1].starts_with(char::is_uppercase);
            let last = parts
                .iter()
                .rposition(|part| part.starts_with(char::is_alphabetic));
            match last.filter(|_| !piece.starts_with("::")) {
                Some(last) => parts[last.saturating_sub(usize::from(!is_type))..].join("::"),
                None => piece.to_owned(),
            }
        });
    pieces.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_keeps_its_type_and_its_method() {
        let name = "<regalloc2::ion::Env<code::VCode<isle::MInst>> as core::Run>::init";
        assert_eq!(shorten(name, 70), name);
        assert_eq!(
            shorten(name, 60),
            "<regalloc2::ion::Env<code::VCode<…>> as core::Run>::init"
        );
        assert_eq!(shorten(name, 30), "<Env<…> as Run>::init");
        assert_eq!(
            shorten("wasmi::engine::exec::add::<fn() -> u8>", 20),
            "exec::add::<…>"
        );
        assert_eq!(shorten("0123456789", 6), "01…789");
    }
}
