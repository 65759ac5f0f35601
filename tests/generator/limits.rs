//! Blueprints that ask too much are refused, under a cap on memory and processor time.

use crate::sandbox::{BINARY, Run, Sandbox, new_app};

fn refused_under_caps(sandbox: &Sandbox, words: &[&str]) {
    let script = format!("ulimit -v 3000000; ulimit -t 60; exec \"$0\" {}", new_app("--with big"));
    Run::of(sandbox.program("sh").args(["-c", &script, BINARY])).exits(2).says(words);
    assert!(!sandbox.has("app"));
}

fn list_of(count: usize) -> String {
    let items: Vec<String> = (0..count).map(|item| format!("i{item}")).collect();
    format!("variables: [{{ name: all, type: list, default: [{}] }}]\n", items.join(","))
}

#[test]
fn yaml_is_bounded_in_size_aliases_and_depth() {
    let laughs: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let wide = format!("tags: &a [{}]\nx: [{}]", "a,".repeat(10_000), "*a,".repeat(10_000));
    let cases = [
        (format!("# {}", "x".repeat(1 << 20)), "1 MiB"),
        (format!("a0: &a0 x\n{laughs}"), "aliases"),
        (wide, "aliases"),
        (format!("tags: {}", "[".repeat(200_000)), "limit"),
    ];
    for (yaml, word) in cases {
        let sandbox = Sandbox::new();
        sandbox.feature("big", &yaml, &[("a", "")]);
        refused_under_caps(&sandbox, &[word]);
    }
}

#[test]
fn a_template_is_bounded_in_work_and_memory() {
    let doubling = "{% set n = namespace(s='xx') %}{% for i in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}";
    let cases = [
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            "template work",
        ),
        ("{{ 'a\nb' | indent(9999999999) }}", "template work"),
        (doubling, "template work"),
        ("{% for a in range(99999) %}{{ 'x' * 9999999 }}{% endfor %}", "template work"),
        ("{% include 'files/a' %}", "recursion limit"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion limit"),
    ];
    for (template, word) in cases {
        let sandbox = Sandbox::new();
        sandbox.feature("big", "", &[("a", template)]);
        refused_under_caps(&sandbox, &[word, "files/a"]);
    }
}

#[test]
fn a_project_is_bounded_in_files_and_bytes() {
    let each = "files: [{ from: files, forEach: all, render: false }]";
    let sandbox = Sandbox::new();
    sandbox.feature("big", &(list_of(60_000) + each), &[("__item__.a", ""), ("__item__.b", "")]);
    refused_under_caps(&sandbox, &["100,000 files"]);

    let sandbox = Sandbox::new();
    sandbox.feature("big", &(list_of(500) + each), &[("__item__", &"\0".repeat(8 << 20))]);
    refused_under_caps(&sandbox, &["1 GiB"]);
}

#[test]
fn an_expression_is_bounded_in_depth() {
    let deep = |start: &str, step: &str, end: &str| format!("{start}{}{end}", step.repeat(50_000));
    let templates = [
        deep("{{ ", "not ", "1 }}"),
        deep("{{ ", "-", "1 }}"),
        deep("{{ 1", " + 1", " }}"),
        deep("{{ stack", "|trim", " }}"),
        deep("{{ stack", "[0]", " }}"),
        deep("{{ ", "[", " }}"),
        deep("{% if 0 %}", "{% elif 0 %}", "{% endif %}"),
    ];
    for template in &templates {
        let sandbox = Sandbox::new();
        sandbox.feature("big", "", &[("a", template)]);
        refused_under_caps(&sandbox, &["limit", "files/a:1"]);
        sandbox.run("blueprint lint bp").exits(1).says(&["limit"]);
        sandbox.write("template/copier.yml", "");
        sandbox.write("template/a.jinja", template);
        sandbox.refuses("new app --from template", &["limit", "a.jinja:1"]);
    }
    let sandbox = Sandbox::new();
    sandbox.feature(
        "big",
        &format!("files: [{{ from: files, when: '{}' }}]", deep("", "!", "1")),
        &[("a", "")],
    );
    refused_under_caps(&sandbox, &["500 levels"]);
}

#[test]
fn a_copier_template_is_bounded_too() {
    let times = |body: &str| {
        format!("{{% set n = namespace(a=[1]) %}}{{% for i in range(99999) %}}{body}{{% endfor %}}")
    };
    let cases = [
        (times("{% set _ = n.a.extend(n.a) %}"), "template work"),
        (times("{% set n.a = n.a + n.a %}"), "template work"),
        (times("{% set n.a = [n.a] %}"), "64 levels"),
        (
            times("{% set inner = [] %}{% set _ = n.a.append(inner) %}{% set n.a = inner %}"),
            "64 levels",
        ),
        (times("{% set _ = n.a.append(n.a) %}"), "64 levels"),
        ("{{ 'a'.center(99999999999) }}".into(), "template work"),
        ("{{ '%99999999999s' % 1 }}".into(), "a.jinja:1"),
        ("{{ ('a' * 60) | regex_search('(a*)*b') }}".into(), "template work"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}".into(), "recursion limit"),
    ];
    for (template, word) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("big/copier.yml", "");
        sandbox.write("big/a.jinja", template);
        let script = "ulimit -v 3000000; ulimit -t 60; exec \"$0\" new app --from big";
        Run::of(sandbox.program("sh").args(["-c", script, BINARY])).exits(2).says(&[word]);
    }
}
