//! Variables, and answers as people type and save them.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, new_app};

const VARIABLES: &str = "variables:
  - { name: ci, type: boolean, default: true }
  - { name: fanOutCap, type: number, default: 5, min: 1, max: 100 }
  - { name: budget, type: number, default: 1000, min: 1 }
  - { name: ratio, type: number, default: 0.5, min: 0, max: 1 }
  - { name: version, default: 1.10 }
  - { name: python, type: select, default: 3.10, choices: [3.9, 3.10, { value: 3.20, label: Next }] }
  - { name: extras, type: multiselect, default: [], choices: [a, b, c] }
  - { name: tags, type: list, default: [x], pattern: '[a-z]+' }
  - { name: slug, default: '{{ solutionName | upperSnake }}_{{ fanOutCap }}' }
  - { name: runner, default: linux, when: ci }
";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.feature(
        "ask",
        VARIABLES,
        &[("out", "{{ ci }} {{ version }} {{ python }} {{ runner }}")],
    );
    sandbox
}

fn answers(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.new_app(&format!("--with ask --dry-run --json {arguments}")).json()["answers"].clone()
}

#[test]
fn defaults_keep_their_spelling_and_may_be_templates() {
    let sandbox = sandbox();
    assert_eq!(answers(&sandbox, "--set fanOutCap=7")["slug"], "APP_7");
    sandbox.new_app("--with ask");
    assert_eq!(sandbox.read("app/out"), "true 1.10 3.10 linux");
    sandbox.ok("-C app update --check");
}

#[test]
fn values_are_taken_as_people_type_them() {
    let sandbox = sandbox();
    let taken = [
        ("ci=false", "ci", json!(false)),
        ("ci=No", "ci", json!(false)),
        ("budget=375_000", "budget", json!(375_000)),
        ("budget= 375000 ", "budget", json!(375_000)),
        ("budget=1e6", "budget", json!(1_000_000)),
        ("fan_out_cap=4", "fanOutCap", json!(4)),
        ("fan-out-cap=4", "fanOutCap", json!(4)),
        ("ratio=0.25", "ratio", json!(0.25)),
        ("version=a=b", "version", json!("a=b")),
        ("python=3.20", "python", json!("3.20")),
        ("extras=c, A", "extras", json!(["a", "c"])),
        ("tags=", "tags", json!([])),
    ];
    for (assignment, name, value) in taken {
        assert_eq!(
            answers(&sandbox, &format!("--set '{assignment}'"))[name],
            value,
            "{assignment}"
        );
    }
}

#[test]
fn bad_values_are_refused_with_what_would_do() {
    let sandbox = sandbox();
    let refuses = |assignment: &str, words: &[&str]| {
        sandbox.refuses(&new_app(&format!("--with ask --set '{assignment}'")), words);
    };
    for value in ["0", "-1", "2.5", "five", "99999999999999999999", "", "NaN"] {
        refuses(&format!("fanOutCap={value}"), &["`fanOutCap`", "whole number from 1 to 100"]);
    }
    refuses("ci=banana", &["true or false"]);
    refuses("budget=375,000", &["comma"]);
    refuses("budget=375.000", &["whole number"]);
    refuses("python=3.1", &["`3.9`, `3.10`, `3.20`"]);
    refuses("tags=ok,Bad", &["[a-z]+", "Bad"]);
    refuses("fanOutCpa=4", &["`fanOutCpa`", "did you mean `fanOutCap`?"]);
    refuses("fanOutCap", &["NAME=VALUE"]);
}

#[test]
fn every_missing_or_bad_answer_is_listed_at_once() {
    let sandbox = Sandbox::new();
    let yaml = "variables:
  - { name: owner, prompt: Who owns it }
  - { name: port, type: number, required: true }
  - { name: url, default: 'http://{{ owner }}:{{ port + 1 }}' }
  - { name: note, required: false }
  - { name: tls, type: boolean, default: false }
  - { name: certificate, when: tls }
";
    sandbox.feature("ask", yaml, &[("out", "[{{ note }}{{ certificate }}]")]);
    assert_snapshot!(sandbox.run(&new_app("--with ask --set tsl=yes")), @r"
    exit 2
    --- stdout
    --- stderr
    error: no chosen blueprint has a variable `tsl`
     help: the known ones are `solutionName`, `owner`, `port`, `url`, `note`, `tls`, `certificate`
    error: `owner` has no answer (Who owns it)
     help: give one with `--set owner=VALUE` or in an `--answers` file
    error: `port` has no answer
     help: give one with `--set port=VALUE` or in an `--answers` file
    ");
    sandbox.new_app("--with ask --set owner=me --set port=1");
    assert_eq!(sandbox.read("app/out"), "[]");
}

#[test]
fn a_variable_that_is_not_asked_has_its_default() {
    let sandbox = sandbox();
    sandbox.new_app("--with ask --set ci=no --set runner=mac").says(&["`runner` has no effect"]);
    assert!(sandbox.read("app/out").ends_with("linux"));
    sandbox.ok("-C app update --set ci=yes");
    assert!(sandbox.read("app/out").ends_with("mac"));
}

#[test]
fn an_answers_file_reads_the_same_however_it_was_saved() {
    let sandbox = sandbox();
    let clean = "ci: no\nversion: 2.10\ntags: [p, q]\nbudget: 375_000\n";
    let json = r#"{"ci": false, "version": 2.10, "tags": ["p", "q"], "budget": 375000}"#;
    let saved = [
        ("a.yaml", format!("\u{feff}{clean}")),
        ("a.yaml", clean.replace('\n', "\r\n")),
        ("a.yaml", format!("---\n# note\n{clean}slug:\n---\n")),
        ("a.yaml", json.to_owned()),
        ("a.json", format!("\u{feff}{}", json.replace(", \"", ",\r\n\t\""))),
    ];
    let expected =
        answers(&sandbox, "--set ci=no --set version=2.10 --set tags=p,q --set budget=375000");
    for (name, text) in saved {
        sandbox.write(name, &text);
        assert_eq!(answers(&sandbox, &format!("--answers {name}")), expected, "{text:?}");
    }
    assert_eq!(answers(&sandbox, "--answers a.json --set version=3")["version"], "3");
    for name in ["empty.yaml", "empty.json"] {
        sandbox.write(name, "");
        assert_eq!(answers(&sandbox, &format!("--answers {name}")), answers(&sandbox, ""));
    }
}

#[test]
fn a_bad_answers_file_is_refused_with_its_line() {
    let sandbox = sandbox();
    let bad: [(&str, &[u8], &[&str]); 9] = [
        ("a.yaml", b"{ budget: 375,000 }", &["`000`", "a.yaml:1"]),
        ("a.yaml", b"ci: yes\nbudget: 5\nci: no\n", &["duplicate key `ci`", "a.yaml:3"]),
        ("a.json", b"{\n\"ci\": true,\n\"ci\": false}", &["duplicate key `ci`", "a.json:3"]),
        ("a.yaml", b"fanOutCap: 2\nfan_out_cap: 3\n", &["already answered", "a.yaml:2"]),
        ("a.yaml", b"ci: yes\nfanOutCap: 0\n", &["from 1 to 100", "a.yaml:2"]),
        ("a.yaml", b"ci: yes\n---\nci: no\n", &["second YAML document"]),
        ("a.yaml", b"ci=yes\n", &["name: value"]),
        ("a.yaml", b"ci: [yes\n", &["invalid YAML"]),
        ("a.yaml", b"\xff\xfec\0i\0", &["UTF-8"]),
    ];
    for (name, bytes, words) in bad {
        sandbox.write(name, bytes);
        sandbox.refuses(&new_app(&format!("--with ask --answers {name}")), words);
    }
    sandbox.refuses(&new_app("--answers gone.yaml"), &["gone.yaml"]);
}

#[test]
fn a_choice_has_the_type_it_was_written_with_and_a_list_may_default_to_another() {
    let sandbox = Sandbox::new();
    let yaml = "variables:
  - { name: node, type: select, default: 20, choices: [18, { value: 20 }] }
  - { name: text, type: select, default: '20', choices: ['20'] }
  - { name: tls, type: select, default: false, choices: [true, false] }
  - { name: one, type: list, default: [x, y] }
  - { name: two, type: list, default: '{{ one }}' }
";
    sandbox.feature(
        "ask",
        yaml,
        &[("out", "{{ node == 20 }} {{ text == '20' }} {{ not tls }} {{ two | last }}")],
    );
    sandbox.new_app("--with ask");
    assert_eq!(sandbox.read("app/out"), "true true true y");
    sandbox.ok("-C app update --check");
}

#[test]
fn validate_says_what_is_wrong_with_an_answer() {
    let sandbox = Sandbox::new();
    let variables = "variables:
  - { name: low, type: number, default: 1 }
  - name: high
    type: number
    default: 5
    validate: '{% if high <= low %}it must be above {{ low }}{% endif %}'";
    sandbox.feature("ask", variables, &[("out", "{{ high }}")]);
    sandbox.refuses(&new_app("--with ask --set high=1"), &["`high`", "it must be above 1"]);
    sandbox.refuses(&new_app("--with ask --set low=7"), &["it must be above 7"]);
    sandbox.new_app("--with ask --set high=2");
    sandbox.refuses("-C app update --set low=3", &["it must be above 3", "--set high="]);
}

#[test]
fn a_yaml_variable_holds_a_structure() {
    let variables = "variables:
  - { name: ports, type: yaml, default: { '{{ no }}': 80, name: '{{ solutionName }}', v: 3.10 } }";
    let cases = [
        ("", r#"{"name":"app","v":"3.10","{{ no }}":80}"#),
        ("--set 'ports=[1, \"2\", {a: true}]'", r#"[1,"2",{"a":true}]"#),
        ("--set 'ports=\"1\"'", r#""1""#),
        ("--answers answers.yaml", r#"[1,"2",null]"#),
    ];
    for (arguments, expected) in cases {
        let sandbox = Sandbox::new();
        sandbox.feature("ask", variables, &[("out", "{{ ports | tojson }}")]);
        sandbox.write("answers.yaml", "ports: [1, '2', ~]");
        sandbox.new_app(&format!("--with ask {arguments}"));
        let parse = |text: &str| text.parse::<Value>().unwrap();
        assert_eq!(parse(&sandbox.read("app/out")), parse(expected));
        sandbox.ok("-C app update --check");
    }
}

#[test]
fn choices_may_follow_earlier_answers() {
    let sandbox = Sandbox::new();
    let variables = r#"variables:
  - { name: sizes, type: list, default: [s, m] }
  - { name: size, type: select, default: s, choices: "{{ sizes }}" }
  - { name: box, type: select, default: none, choices: [none, "{{ 'crate' if size == 'm' }}"] }"#;
    sandbox.feature("ask", variables, &[("out", "{{ size }} {{ box }}")]);
    sandbox.refuses(&new_app("--with ask --set size=l"), &["one of `s`, `m`"]);
    sandbox.refuses(&new_app("--with ask --set box=crate"), &["one of `none`, not"]);
    sandbox.new_app("--with ask --set size=m --set box=crate");
    assert_eq!(sandbox.read("app/out"), "m crate");
    sandbox.ok("blueprint lint bp");
}

#[test]
fn the_schema_describes_every_field_and_takes_a_bare_condition() {
    let schema = Sandbox::empty().ok("blueprint schema").json();
    for object in schema["$defs"].as_object().unwrap().values().chain([&schema]) {
        for (name, field) in object["properties"].as_object().into_iter().flatten() {
            assert!(field["description"].is_string(), "`{name}` has no description");
            assert!(name != "when" || field["type"] == json!(["string", "boolean", "null"]));
        }
    }
}
