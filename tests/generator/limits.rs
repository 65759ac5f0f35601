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
