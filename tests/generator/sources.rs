//! `--from`: folders and git repositories.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::sandbox::Sandbox;

fn repository() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.feature("text", "", &[("version", "1")]);
    sandbox.feature("more", "", &[("more", "")]);
    sandbox.commit("bp");
    let url = format!("file://{}", sandbox.path("bp").display());
    (sandbox, url)
}

fn release(sandbox: &Sandbox, version: &str) {
    sandbox.write("bp/text/files/version", version);
    sandbox.commit("bp");
}

#[test]
fn a_git_source_is_pinned_and_only_update_moves_it() {
    let (sandbox, url) = repository();
    sandbox.ok(&format!("new app --from {url} --with text"));
    let commit = sandbox.git("bp", "rev-parse HEAD");
    assert!(sandbox.read("app/.groundplan/project.yaml").contains(commit.trim()));
    release(&sandbox, "2");
    sandbox.delete("../home");
    sandbox.ok("-C app add more");
    assert_eq!(sandbox.read("app/version"), "1");
    sandbox.run("-C app update --check").exits(1);
    sandbox.ok("-C app update");
    assert_eq!(sandbox.read("app/version"), "2");

    sandbox.delete("bp");
    sandbox.ok("-C app remove more");
    sandbox.refuses("-C app update", &["does not appear to be a git repository", "update --from"]);
}

#[test]
fn a_reference_may_be_a_tag_a_branch_or_a_commit() {
    let (sandbox, url) = repository();
    sandbox.git("bp", "tag --annotate v1 --message v1");
    sandbox.git("bp", "branch stable");
    let short = sandbox.git("bp", "rev-parse --short HEAD");
    release(&sandbox, "2");
    for (index, source) in
        [format!("{url}#v1"), format!("{url}#{}", short.trim()), "bp#stable".into()]
            .iter()
            .enumerate()
    {
        sandbox.ok(&format!("new app{index} --from {source} --with text"));
        sandbox.ok(&format!("-C app{index} update"));
        assert_eq!(sandbox.read(&format!("app{index}/version")), "1", "{source}");
    }
    sandbox.ok(&format!("-C app0 update --from {url}#main"));
    assert_eq!(sandbox.read("app0/version"), "2");
    assert!(!sandbox.read("app0/.groundplan/project.yaml").contains("v1"));
    sandbox.refuses(&format!("new app --from {url}#nope"), &["nope"]);
}

#[test]
fn a_password_is_neither_recorded_nor_shown() {
    let (sandbox, url) = repository();
    let with_password = "https://user:s3cret@blueprints.invalid/bp";
    sandbox.write("../home/.gitconfig", format!("[url \"{url}\"]\ninsteadOf = {with_password}\n"));
    let run = sandbox.ok(&format!("new app --from {with_password} --with text --json"));
    let record = sandbox.read("app/.groundplan/project.yaml");
    assert!(record.contains("https://blueprints.invalid/bp"));
    assert!(!format!("{run}{record}").contains("s3cret"));
}

#[test]
fn a_server_that_wants_a_login_gives_gits_reason_and_no_prompt() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten().take(10) {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            let refusal = "HTTP/1.1 401 No\r\nWWW-Authenticate: Basic\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
            let _ = client.write_all(refusal.as_bytes());
        }
    });
    let sandbox = Sandbox::empty();
    sandbox.refuses(&format!("new app --from http://{address}/bp"), &["terminal prompts disabled"]);
    let run = sandbox.refuses(
        &format!("new app --from http://u:s3cret@{address}/bp"),
        &["Authentication failed"],
    );
    assert!(!run.stderr.contains("s3cret"));
}

#[test]
fn later_sources_shadow_earlier_and_built_in_ones() {
    let (sandbox, url) = repository();
    sandbox.write("other/blueprint.yaml", "id: text\nkind: feature\n");
    sandbox.write("other/files/version", "other");
    sandbox.edit("bp/plain/blueprint.yaml", "plain", "rust");
    sandbox.commit("bp");
    sandbox.ok(&format!("new app --from {url} --from other --with text"));
    assert_eq!(sandbox.read("app/version"), "other");
    assert!(!sandbox.has("app/Cargo.toml"));
    sandbox.ok("-C app update --check");
    sandbox.ok("-C app list").prints(&["more"]);
}

#[test]
fn a_source_that_has_moved_is_named_again() {
    let sandbox = Sandbox::new();
    sandbox.new_app("");
    sandbox.copy(sandbox.path("bp"), "moved");
    sandbox.delete("bp");
    sandbox.refuses("-C app update", &["../bp", "update --from"]);
    sandbox.ok("-C app update --from ../moved");
    sandbox.ok("-C app update --check");
}

#[test]
fn a_blueprint_that_is_gone_can_be_let_go() {
    let sandbox = Sandbox::new();
    sandbox.feature("text", "", &[("version", "1")]);
    sandbox.new_app("--with text");
    sandbox.delete("bp/text");
    sandbox.refuses("-C app update", &["`text` is in none of its sources", "project.yaml"]);
    sandbox.edit("app/.groundplan/project.yaml", "\n- text", "");
    sandbox.ok("-C app update").prints(&["delete version"]);
}

#[test]
fn a_source_that_is_empty_ambiguous_or_unused_says_so() {
    let sandbox = Sandbox::new();
    sandbox.refuses("new app --from nowhere", &["nowhere", "not a folder"]);
    sandbox.refuses("new app --from bp/plain/files", &["holds no blueprint.yaml"]);
    sandbox.ok("new app --from bp --dry-run").says(&["no blueprint from bp is in use"]);
    sandbox.copy(sandbox.path("bp/plain"), "bp/twin");
    sandbox.refuses("list --from bp", &["has the id `plain` too"]);
}

fn tag(sandbox: &Sandbox, version: &str) {
    release(sandbox, version);
    sandbox.git("bp", &format!("tag --annotate {version} --message release"));
}

#[test]
fn a_range_follows_its_newest_release() {
    let (sandbox, url) = repository();
    for version in ["v1.2.0", "1.10", "v1.9.1", "v1.11.0-rc.1", "v1.11.0-1", "v2.0.0", "nightly"] {
        tag(&sandbox, version);
    }
    sandbox.git("bp", "branch 2.x");
    let followed = [
        ("^1", "1.10"),
        ("~1.9", "v1.9.1"),
        ("1.x", "1.10"),
        (">=1.2, <1.10", "v1.9.1"),
        ("^v2", "v2.0.0"),
        ("*", "v2.0.0"),
        ("2.x", "nightly"),
    ];
    for (index, (range, version)) in followed.iter().enumerate() {
        sandbox.ok(&format!("new app{index} --from '{url}#{range}' --with text"));
        assert_eq!(sandbox.read(&format!("app{index}/version")), *version, "{range}");
    }
    tag(&sandbox, "v1.12.0");
    sandbox.ok("-C app0 update");
    assert_eq!(sandbox.read("app0/version"), "v1.12.0");
    sandbox.refuses(&format!("new app --from {url}#^3"), &["no tag is in the range", "`v2.0.0`"]);
    sandbox.refuses(&format!("new app --from {url}#^two"), &["not a version range"]);
    sandbox.refuses(&format!("new app --from {url}#v2"), &["no tag, branch or commit `v2`"]);
}

#[test]
fn gh_is_short_for_github() {
    let (sandbox, url) = repository();
    let instead = format!("[url \"{url}\"]\ninsteadOf = https://github.com/acme/blueprints\n");
    sandbox.write("../home/.gitconfig", instead);
    // Were the address wrong, git would refuse it and not go out to the network.
    sandbox.git("bp", "config --global protocol.https.allow never");
    sandbox.ok("new app --from gh:acme/blueprints#main --with text");
    release(&sandbox, "2");
    sandbox.ok("-C app update");
    assert_eq!(sandbox.read("app/version"), "2");
}

#[test]
fn submodules_arrive_at_their_pinned_commits() {
    let (sandbox, url) = repository();
    let add = |folder: &str, line: &str| {
        sandbox.git(folder, &format!("-c protocol.file.allow=always submodule add {line}"));
        sandbox.commit(folder);
    };
    for name in ["inner", "common"] {
        sandbox.write(&format!("{name}/{name}.txt"), "{{ solutionName }}");
        sandbox.commit(name);
    }
    add("common", &format!("{} deep", sandbox.path("inner").display()));
    add("bp", "../common text/files/common");
    sandbox.write("common/common.txt", "later");
    sandbox.commit("common");
    sandbox.ok(&format!("new app --from {url} --with text"));
    assert_eq!(sandbox.read("app/common/common.txt"), "app");
    assert_eq!(sandbox.read("app/common/deep/inner.txt"), "app");

    sandbox.git("", "clone bp clone");
    sandbox.refuses("new other --from clone --with text", &["git submodule update --init"]);
    sandbox.delete("../home");
    sandbox.delete("common");
    sandbox.refuses(&format!("new other --from {url} --with text"), &["`text/files/common`"]);
}

#[test]
fn a_remote_source_cannot_take_a_local_repository_for_a_submodule() {
    let (sandbox, _) = repository();
    sandbox.write("private/key", "private");
    sandbox.commit("private");
    let private = sandbox.path("private").display().to_string();
    sandbox
        .git("bp", &format!("-c protocol.file.allow=always submodule add {private} text/files/p"));
    sandbox.commit("bp");
    let local = sandbox.path("bp").display().to_string();
    sandbox.write(
        "../home/.gitconfig",
        format!("[url \"{local}\"]\ninsteadOf = ssh://bp.invalid/bp\n"),
    );
    sandbox.refuses("new app --from ssh://bp.invalid/bp --with text", &["'file' not allowed"]);
}
