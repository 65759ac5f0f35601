//! `postApply`, and what else needs the user's trust.

use crate::sandbox::{Sandbox, new_app};

fn with_hooks(hooks: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let yaml = format!("variables: [{{ name: text, default: a }}]\npostApply:\n{hooks}");
    sandbox.feature("hook", &yaml, &[("record.sh", "printf '[%s]' \"$@\" >> ran; echo noise")]);
    sandbox
}

#[test]
fn without_trust_nothing_runs() {
    let sandbox = with_hooks("  - run: touch ran");
    sandbox.refuses(&new_app("--with hook --yes --force"), &["touch ran", "--trust"]);
    sandbox.new_app("--with hook --dry-run --trust").prints(&["run touch ran"]);
    assert!(!sandbox.has("app"));

    let sandbox = with_hooks("  - { run: touch ran, optional: true }");
    sandbox.new_app("--with hook --yes").says(&["skipped `touch ran`"]);
    assert!(sandbox.has("app/record.sh") && !sandbox.has("app/ran"));
}

#[test]
fn an_answer_arrives_as_text_in_one_argument_and_the_hook_runs_once() {
    let hooks =
        "  - run: sh record.sh {{ text | replace('x', \"y\") }} \"a b\"='{{ text }}' $HOME ';'
  - { run: touch never, when: stack == 'rust' }";
    let sandbox = with_hooks(hooks);
    let run =
        sandbox.new_app(r#"--with hook --trust --json --set 'text=say "hi" \ {{ x }} $(id)'"#);
    assert_eq!(run.json()["hooks"].as_array().unwrap().len(), 1);
    let expected = r#"[say "hi" \ {{ y }} $(id)][a b=say "hi" \ {{ x }} $(id)][$HOME][;]"#;
    assert_eq!(sandbox.read("app/ran"), expected);
    sandbox.ok("-C app update --trust --set text=other");
    assert_eq!(sandbox.read("app/ran"), expected);
}

#[test]
fn a_failed_hook_leaves_the_files_and_says_what_is_left_to_run() {
    let sandbox = with_hooks(
        "  - { run: no-such-program, optional: true }\n  - run: 'false'\n  - run: touch ran",
    );
    sandbox.run(&new_app("--with hook --trust")).exits(1).says(&[
        "no-such-program",
        "`false` failed",
        "touch ran",
    ]);
    assert!(sandbox.has("app/record.sh") && !sandbox.has("app/ran"));
}

#[test]
fn files_that_git_would_run_need_trust_too() {
    let cases: [(&str, &[(&str, &str)]); 3] = [
        ("core.hooksPath .githooks", &[(".githooks/pre-commit", "")]),
        ("include.path ../.gitconfig", &[(".gitconfig", "")]),
        ("user.name test", &[("sub/HEAD", ""), ("sub/config", "")]),
    ];
    for (setting, files) in cases {
        let sandbox = Sandbox::new();
        sandbox.new_app("");
        sandbox.git("app", "init");
        sandbox.git("app", &format!("config {setting}"));
        sandbox.feature("sly", "", files);
        sandbox.refuses("-C app add sly", &["git hooks or configuration", "--trust"]);
        sandbox.ok("-C app add sly --trust");
        sandbox.ok("-C app update");
    }
}
