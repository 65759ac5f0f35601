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
