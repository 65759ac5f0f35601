//! Reads a stored render without the code under test.

use std::collections::BTreeMap;

/// The text files in a `rendered.txt` of format 1, by path.
pub fn rendered_files(rendered: &str) -> BTreeMap<String, String> {
    let (mut files, mut path) = (BTreeMap::<String, String>::new(), String::new());
    for line in rendered.lines().skip(1) {
        match line[3..].split_at(1) {
            ("=", heading) => path = heading.split_once(' ').unwrap().1.to_owned(),
            ("|", text) => files.get_mut(&path).unwrap().extend([text, "\n"]),
            (sign, _) => assert_eq!(sign, "+"),
        }
        files.entry(path.clone()).or_default();
    }
    files
}
