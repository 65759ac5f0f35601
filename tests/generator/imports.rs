//! `adaptImports`: templates that are real TypeScript.

use crate::sandbox::Sandbox;

/// `@` stands for the suffix that is adapted; every `.js` has to stay.
const SOURCE: &str = r#"import "./first@";
const quotes = /["'`/]/g, half = total / 2;
import {
  a, // from "./comment.js"
} from '../a@';
export * from "./b.test@";
import data from "./data.json";
import other from "package/entry.js";
/* import c from "./comment.js"; */
const text = 'import d from "./string.js"', path = "./plain.js";
const page = `import e from "./literal.js"; ${(await import("./lazy@")).name} from "./end.js"`;
const view = <p>Don't</p>;
vi.mock("./mocked@");
"#;

#[test]
fn relative_imports_take_the_projects_suffix_and_nothing_else_changes() {
    let rewriting = r#"{"compilerOptions": {"rewriteRelativeImportExtensions": true}}"#;
    let bundled = r#"{"compilerOptions": {"moduleResolution": "bundler"}}"#;
    for (tsconfig, suffix) in [("{}", ".js"), (rewriting, ".ts"), (bundled, "")] {
        let (sandbox, written) = (Sandbox::new(), SOURCE.replace('@', ".js"));
        let rules = "files: [{ from: files, adaptImports: true }, { from: files/left.ts }]";
        sandbox.feature("code", rules, &["a.tsx", "a.md", "left.ts"].map(|name| (name, &*written)));
        sandbox.write("app/package.json", r#"{"name": "app", "type": "module"}"#);
        sandbox.write("app/tsconfig.json", tsconfig);
        sandbox.ok("-C app add code --from ../bp");
        assert_eq!(sandbox.read("app/a.tsx"), SOURCE.replace('@', suffix));
        assert_eq!([sandbox.read("app/a.md"), sandbox.read("app/left.ts")], [&*written; 2]);
    }
}
