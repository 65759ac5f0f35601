//! Seeded round-trip and no-panic tests of the parsers that we wrote.

mod laws;

use groundplan::template::{Context, condition};

const ANYWHERE: &[&str] = &[
    "a", "b", " ", "\n", "\r", "\r\n", "\t", "é", "日", "\u{feff}", "\u{2028}", "\\", "'", "\"",
    "1",
];

fn for_random_texts(pieces: &[&str], law: fn(&str)) {
    let pieces = [pieces, pieces, ANYWHERE].concat();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..2000 {
        let text: String =
            (0..random.usize(..14)).map(|_| *random.choice(&pieces).unwrap()).collect();
        assert!(std::panic::catch_unwind(|| law(&text)).is_ok(), "failed for {text:?}");
    }
}

#[test]
fn conditions() {
    let pieces =
        ["||", "&&", "!", "!=", "==", "===", "|", "(", ")", " or ", " not ", "stack", "'rust'"];
    for_random_texts(&pieces, laws::conditions);
}

#[test]
fn path_tokens() {
    let pieces =
        ["__", "_", ".", "/", "..", "snake", "__a.snake__", "__init__", ".git", "__b.kebab__"];
    for_random_texts(&pieces, laws::path_tokens);
}

#[test]
fn archives() {
    let pieces = [
        "abc|",
        "abc<",
        "abc\\",
        "abc+",
        "\nabc=== x\n",
        "executable",
        "link ",
        "yours ",
        "<<<<<<<",
        "=======",
    ];
    for_random_texts(&pieces, laws::archives);
}

#[test]
fn records() {
    let pieces = [
        "format: 1\n",
        ": ",
        "- ",
        "[",
        "{",
        "&x ",
        "*x",
        "#",
        "---",
        "null",
        "1.10",
        "no",
        "|",
        "%",
    ];
    for_random_texts(&pieces, laws::records);
}

#[test]
fn jinja() {
    let pieces =
        "{{ }} {% %} {# #} - if endif for in endfor else with endwith set = | . ( ) [ ] ~ % ,";
    for_random_texts(&Vec::from_iter(pieces.split(' ')), laws::jinja);
}

#[test]
fn python_patterns() {
    let pieces = r"@@ ( ) (?: (?= (?<= (?P<n> [ ] ^ $ * + ? {2} | . \1 \b \w -";
    for_random_texts(&Vec::from_iter(pieces.split(' ')), laws::python_patterns);
}

#[test]
fn python_yaml() {
    let pieces = [": ", "- ", "[", "{", "&x ", "*x", " #", "---", "no", "010", "|", "!!str ", "<<"];
    for_random_texts(&pieces, laws::python_yaml);
}

#[test]
fn yaml_merges() {
    let pieces =
        ["@@", "a: 1\n", "b:\n", "  c: 2\n", "  - x\n", "# y\n", "d: [1]\n", "e: |\n  z\n", "\x0c"];
    for_random_texts(&pieces, laws::yaml_merges);
}

#[test]
fn version_ranges() {
    let pieces = ["@@", "^1.2", "~2", ">=1.4", "<3", " || ", "1.5.0", "*", ".x", " - ", "-beta"];
    for_random_texts(&pieces, laws::version_ranges);
}

#[test]
fn appended_blocks() {
    let pieces = ["@@", "if a; then\n", "  echo a\n", "fi\n", "#!/bin/sh\n", "export b=1\n"];
    for_random_texts(&pieces, laws::appended_blocks);
}

#[test]
fn masked_secrets() {
    for_random_texts(&["@@", "KEY=", "$", "$\n", ",", "  ", "# "], laws::masked_secrets);
}

#[test]
fn imports() {
    let pieces =
        ["import ", "from ", "'./a.js'", "require(", "//", "/*", "*/", "/", "`", "${", "}"];
    for_random_texts(&pieces, laws::imports);
}

#[test]
fn both_spellings_of_a_condition_mean_what_they_say() {
    fn build(random: &mut fastrand::Rng, depth: u8) -> (String, bool) {
        if depth == 0 {
            let atoms = [("s == 'a || b'", true), ("s !== 'a || b'", false), ("s === '!'", false)];
            let (text, value) = random.choice(atoms).unwrap();
            return (text.to_owned(), value);
        }
        let ((left, a), (right, b)) = (build(random, depth - 1), build(random, depth - 1));
        match random.u8(..6) {
            0 => (format!("({left}||{right})"), a || b),
            1 => (format!("({left} or {right})"), a || b),
            2 => (format!("({left} && {right})"), a && b),
            3 => (format!("({left} and {right})"), a && b),
            4 => (format!("(!({left}))"), !a),
            _ => (format!("(not ({left}))"), !a),
        }
    }
    let context = Context::from_pairs([("s", "a || b")]);
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..300 {
        let (text, value) = build(&mut random, 3);
        assert_eq!(condition::holds(&text, &context).unwrap(), value, "{text}");
    }
}
