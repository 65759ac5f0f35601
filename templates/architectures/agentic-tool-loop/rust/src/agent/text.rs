//! Measuring text, and making it fit to pass on.

const MARKER: &str = " [cut]";

/// At most `limit` characters of `text`, the marker of a cut included.
pub fn clip(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    let marker = if limit < MARKER.len() { "" } else { MARKER };
    let kept = text.chars().take(limit - marker.len());
    kept.chain(marker.chars()).collect()
}

/// Cuts the longest of `texts` to one size in bytes: the largest that `fits` accepts.
///
/// If no size fits, the result is the shortest that still shows where a cut was made.
pub fn clip_evenly(texts: &[String], mut fits: impl FnMut(&[String]) -> bool) -> Vec<String> {
    let cut = |bytes: usize| -> Vec<String> {
        let one = |text: &String| {
            let ends = text.char_indices().map(|(at, char)| at + char.len_utf8());
            let chars = ends.take_while(|end| *end <= bytes).count();
            clip(text, chars.max(MARKER.len()))
        };
        texts.iter().map(one).collect()
    };
    if fits(texts) {
        return texts.to_vec();
    }
    let mut fitting = 0;
    let mut too_long = texts.iter().map(String::len).max().unwrap_or(0);
    while too_long - fitting > 1 {
        let middle = fitting + (too_long - fitting) / 2;
        if fits(&cut(middle)) {
            fitting = middle;
        } else {
            too_long = middle;
        }
    }
    cut(fitting)
}

pub fn redact<'a>(text: &str, secrets: impl Iterator<Item = &'a str>) -> String {
    let mut secrets: Vec<&str> = secrets.collect();
    // One secret may hold another.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let hide = |text: String, secret| text.replace(secret, "[secret]");
    secrets.into_iter().fold(text.to_owned(), hide)
}

/// The size of `value` as compact JSON.
pub fn json_bytes(value: &impl serde::Serialize) -> u64 {
    let json = serde_json::to_vec(value).expect("plain data serialises");
    json.len() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_counts_characters_and_its_own_marker() {
        assert_eq!(clip("ééééééééé", 9), "ééééééééé");
        assert_eq!(clip("ééééééééé", 8), "éé [cut]");
        assert_eq!(clip("ééééééééé", 2), "éé");
    }

    #[test]
    fn an_even_cut_spares_short_texts() {
        let texts = ["a".repeat(100), "short".to_owned(), "b".repeat(50)];
        let cut = clip_evenly(&texts, |texts| texts.concat().len() <= 45);
        let sizes: Vec<usize> = cut.iter().map(String::len).collect();
        assert_eq!(sizes, [20, 5, 20]);
    }
}
