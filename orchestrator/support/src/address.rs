/// An address with no password or token, so that it can be published.
pub fn without_credentials(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!(
        "{scheme}://{}",
        &rest[authority.rfind('@').map_or(0, |at| at + 1)..]
    )
}

/// The same for a word that may hold an address.
pub fn redacted(word: &str) -> String {
    if word.contains("://") {
        without_credentials(word)
    } else {
        word.to_owned()
    }
}
