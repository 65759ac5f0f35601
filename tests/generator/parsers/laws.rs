//! What must hold of each parser for any text. Seeded tests and a fuzzer both call these.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use groundplan::formats::blueprint::{Literal, Variable};
use groundplan::formats::record::Record;
use groundplan::formats::tree::archive::{self, Archive};
use groundplan::formats::tree::{File, Tree, TreePath};
use groundplan::formats::yaml::Document;
use groundplan::merge::lines;
use groundplan::merge::manifest::{self, Format, Occasion};
use groundplan::steps::answers::check_value;
use groundplan::steps::render::imports;
use groundplan::support::error::Result;
use groundplan::support::secret::{Masked, Secrets};
use groundplan::template::Work;
use groundplan::template::jinja::{Extension, Jinja, Syntax};
use groundplan::template::path_token::{self, Piece};
use groundplan::template::{Context, condition};

/// Divides a text for the laws that take several.
const DIVIDER: &str = "@@";

fn parts<const N: usize>(text: &str) -> [&str; N] {
    let mut parts = text.splitn(N, DIVIDER);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

static JINJA: LazyLock<Jinja> = LazyLock::new(|| {
    let syntax = Syntax::new(&serde_json::Value::Null, false).unwrap();
    Jinja::new(syntax, &[Extension::Copier], |_| Ok(None))
});

fn render(source: &str, [a, b]: [&str; 2]) -> Result<String> {
    let context = Context::from_pairs([("a", a), ("b", b)]);
    Ok(JINJA.render("file", "", source, &context, &Work::default())?.text)
}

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

    if let Ok(tree) = read(format!("groundplan files, format 2\n{text}")) {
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

pub fn jinja(text: &str) {
    if render(text, ["One Two", ""]).is_ok() && !text.contains('\0') {
        assert!(JINJA.outline("file", text).is_ok());
    }
    if !text.contains("endraw") && !text.contains(['\r', '\0']) {
        let raw = format!("{{% raw %}}{text}.{{% endraw %}}");
        assert_eq!(render(&raw, ["", ""]).unwrap(), format!("{text}."));
    }
}

pub fn python_patterns(text: &str) {
    let [pattern, subject] = parts(text);
    if let Ok(kept) = render(r"{{ b | regex_replace(a, '\\g<0>') }}", [pattern, subject]) {
        assert_eq!(kept, subject);
    }
    if let Ok(rest) = render("{{ a | regex_replace(a | regex_escape, '') }}", [pattern, ""]) {
        assert_eq!(rest, "");
    }
}

pub fn python_yaml(text: &str) {
    let _ = render("{{ a | from_yaml | to_nice_yaml }}", [text, ""]);
    let there_and_back = "{{ ({'key': [a]} | to_nice_yaml | from_yaml).key[0] }}";
    assert_eq!(render(there_and_back, [text, ""]).unwrap(), text);
}

pub fn yaml_merges(text: &str) {
    let [last, current, new] = parts(text);
    let merge = |texts| manifest::merge_texts(Format::Yaml, "a.yaml", texts, Occasion::Update);
    if let Ok(merged) = merge([last, current, new]) {
        assert!(Format::Yaml.parse("a.yaml", &merged.text).is_ok());
        assert_eq!(merge([new, current, new]).unwrap().text, current);
    }
}

pub fn version_ranges(text: &str) {
    let manifests = parts(text).map(|range| serde_json::json!({"dependencies": {"a": range}}));
    let [has, needs] = manifests.map(|manifest| manifest.to_string());
    let add = |to: &str| {
        manifest::merge_texts(Format::Json, "package.json", ["", to, &needs], Occasion::AddOrRemove)
    };
    if let Ok(raised) = add(&has) {
        assert_eq!(add(&raised.text).unwrap().text, raised.text);
    }
}

pub fn appended_blocks(text: &str) {
    let [last, current, new] = parts(text);
    let append = |texts| lines::append("a.sh", texts, &mut BTreeSet::new());
    append([last, current, new]);
    let (appended, has_markers) = append(["", current, new]);
    assert!(!has_markers);
    let mut left = appended.chars();
    assert!(current.chars().all(|own| left.any(|kept| kept == own)));
}

pub fn masked_secrets(text: &str) {
    let [rendered, on_disk] = parts(text);
    let rendered = rendered.replace('$', "groundplan-hidden-key-0123abcd");
    if on_disk.contains("groundplan-hidden-") || on_disk.contains('\r') {
        return;
    }
    let masked = Masked::new(&rendered, on_disk, &Default::default(), |_, _| true);
    let path = TreePath::new("a").unwrap();
    assert_eq!(masked.unmask(&path, &masked.text, &Secrets::default(), false).unwrap().0, on_disk);
}

pub fn imports(text: &str) {
    let adapted = imports::adapt(text, ".ts");
    assert_eq!(adapted.replace(".ts", ".js"), text.replace(".ts", ".js"));
    assert_eq!(imports::adapt(&adapted, ".ts"), adapted);
}
