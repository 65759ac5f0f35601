//! What must hold of each parser for any text. Seeded tests and a fuzzer both call these.

use groundplan::formats::blueprint::{Literal, Variable};
use groundplan::formats::record::Record;
use groundplan::formats::tree::archive::{self, Archive};
use groundplan::formats::tree::{File, Tree, TreePath};
use groundplan::formats::yaml::Document;
use groundplan::steps::answers::check_value;
use groundplan::template::path_token::{self, Piece};
use groundplan::template::{Context, condition};

fn context() -> Context {
    Context::from_pairs([("a", "One Two"), ("b", ""), ("stack", "rust")])
}

pub fn conditions(text: &str) {
    let jinja = condition::translate(text);
    if !text.contains(['|', '&', '!', '=']) {
        assert_eq!(jinja, text);
    }
    if !text.contains(['\'', '\\']) {
        assert_eq!(condition::translate(&format!("'{text}'")), format!("'{text}'"));
    }
    if condition::holds(text, &context()).is_ok() {
        assert!(condition::outline(text).is_ok());
    }
}

pub fn path_tokens(text: &str) {
    let spelt = |piece: &Piece| match piece {
        Piece::Text(text) => (*text).to_owned(),
        Piece::Token { name, filter: None } => format!("__{name}__"),
        Piece::Token { name, filter: Some(filter) } => format!("__{name}.{filter}__"),
    };
    assert_eq!(path_token::parse(text).iter().map(spelt).collect::<String>(), text);
    if let Ok(path) = path_token::expand(text, &context()).and_then(|path| TreePath::new(&path)) {
        assert!(path.as_str().split('/').all(|part| !matches!(part, "" | "." | ".." | ".git")));
    }
}

pub fn archives(text: &str) {
    let path = TreePath::new(text.lines().next().unwrap_or_default()).ok();
    let path = path.filter(|path| !path.is_in_record()).unwrap_or(TreePath::new("a").unwrap());
    let tree = Tree::from([(path, File::plain(text.to_owned()))]);
    let written = archive::write_snapshot(&tree);
    let read = |text: String| Archive::open("", text).and_then(|archive| archive.to_tree());
    assert_eq!(read(written.replace('\n', "\r\n")).unwrap(), tree);
    assert_eq!(read(written).unwrap(), tree);

    if let Ok(tree) = read(format!("groundplan files, format 1\n{text}")) {
        assert_eq!(read(archive::write_snapshot(&tree)).unwrap(), tree);
    }
}

pub fn records(text: &str) {
    let parse = |text: &str| Record::parse(&Document::new("project.yaml", text));
    let _ = parse(text);
    if let Ok(answer) = check_value(&Variable::default(), &Literal::Scalar(text.into())) {
        let mut record = Record::new("rust");
        record.answers.insert("list".into(), vec![answer.clone(); 2].into());
        record.answers.insert("text".into(), answer);
        assert_eq!(parse(&record.text().unwrap()).unwrap(), record);
    }
}
