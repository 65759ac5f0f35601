//! Templates of about 2 KB with four variables, twenty to a folder.

use crate::measure::Bench;

pub const VARIABLES: [(&str, &str); 4] =
    [("title", "Ledger"), ("owner", "platform"), ("region", "north"), ("tier", "gold")];

/// `prefix` goes before each variable's name. `version` changes one line of every tenth file.
pub fn write_templates(bench: &Bench, folder: &str, count: usize, prefix: &str, version: u32) {
    for file in 0..count {
        let mut text = format!("// version {}\n", if file % 10 == 0 { version } else { 1 });
        for line in 0..40 {
            let value = match VARIABLES.get(line / 10).filter(|_| line % 10 == 0) {
                Some((name, _)) => format!("{{{{ {prefix}{name} }}}}"),
                None => "plain".to_owned(),
            };
            text += &format!("fn item_{file}_{line}() -> &'static str {{ \"{value}\" }}\n");
        }
        bench.write(&format!("{folder}/src/m{}/f{file}.rs", file / 20), &text);
    }
}

pub fn lines(spell: impl Fn(&str, &str) -> String) -> String {
    VARIABLES.iter().map(|(name, value)| spell(name, value) + "\n").collect()
}

/// The base `ID`, in `ours/ID`, with a test case.
pub fn write_base(bench: &Bench, id: &str, count: usize, version: u32) {
    let variables = lines(|name, value| format!("  - {{ name: {name}, default: {value} }}"));
    let yaml =
        format!("id: {id}\nkind: base\ntests: [{{ name: default }}]\nvariables:\n{variables}");
    bench.write(&format!("ours/{id}/blueprint.yaml"), &yaml);
    write_templates(bench, &format!("ours/{id}/files"), count, "", version);
}
