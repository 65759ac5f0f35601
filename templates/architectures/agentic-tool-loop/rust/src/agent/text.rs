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

/// At most `limit` bytes of `text`, but never too few to show that a cut was made.
pub fn clip_bytes(text: &str, limit: usize) -> String {
    let ends = text.char_indices().map(|(at, char)| at + char.len_utf8());
    let chars = ends.take_while(|end| *end <= limit).count();
    clip(text, chars.max(MARKER.len()))
}

/// Cuts the longest of `texts` to one size: the largest that `fits` accepts, or else the least.
pub fn clip_evenly(texts: &[String], fits: impl Fn(&[String]) -> bool) -> Vec<String> {
    let cut = |limit| -> Vec<String> { texts.iter().map(|it| clip_bytes(it, limit)).collect() };
    let longest = texts.iter().map(String::len).max().unwrap_or(0);
    cut(largest_fitting(longest, |limit| fits(&cut(limit))))
}

/// The largest size up to `most` that `fits` accepts, or 0.
pub fn largest_fitting(most: usize, fits: impl Fn(usize) -> bool) -> usize {
    if fits(most) {
        return most;
    }
    let (mut fitting, mut too_large) = (0, most);
    while too_large - fitting > 1 {
        let middle = fitting + (too_large - fitting) / 2;
        if fits(middle) {
            fitting = middle;
        } else {
            too_large = middle;
        }
    }
    fitting
}

/// The size of `value` as compact JSON.
pub fn json_bytes(value: &impl serde::Serialize) -> u64 {
    let json = serde_json::to_vec(value).expect("plain data serialises");
    json.len() as u64
}

/// Sixteen random hexadecimal digits.
pub fn random_id() -> String {
    // The two halves of a UUID have their fixed bits in different places.
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    format!("{:016x}", high ^ low)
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
