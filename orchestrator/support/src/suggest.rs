/// "did you mean `x`?" for the candidate nearest to a misspelt word, if one is near.
pub fn did_you_mean<S: AsRef<str>>(
    word: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<String> {
    let word = word.to_lowercase();
    let tolerated = (word.len() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, candidate.as_ref()), candidate))
        .filter(|(distance, _)| *distance <= tolerated)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, nearest)| format!("did you mean `{}`?", nearest.as_ref()))
}
