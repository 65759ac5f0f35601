// Checks a project against a rule file. See docs/architecture/boundaries.md.
//
// Throughout, a *place* is a module followed by names inside it. A module of this project starts
// with "/", as in ["/src/agent/loop", "run"]; any other does not, as in ["process", "env"].
import { fileURLToPath } from "node:url";
import { CHECKS } from "./checks.mjs";
import { Project } from "./project.mjs";
import { CannotCheckError, readRules } from "./rules.mjs";

/** Prints the findings, and returns the exit status. */
export function main(ruleFile, args) {
  try {
    const isSelfTest = args.length > 0;
    if (args.some((arg) => arg !== "--self-test")) {
      throw new CannotCheckError("the only option is --self-test");
    }
    const rules = readRules(fileURLToPath(ruleFile));
    const problems = isSelfTest ? selfTest(rules) : check(rules);
    const success = isSelfTest ? "every rule fires" : "boundaries hold";
    process.stdout.write(`${problems.join("\n") || `${rules.name}: ${success}`}\n`);
    return problems.length > 0 ? 1 : 0;
  } catch (error) {
    if (!(error instanceof CannotCheckError)) throw error;
    process.stderr.write(`${error.message}\n`);
    return 2;
  }
}

function check(rules) {
  return findings(rules, new Map()).map(
    ({ file, line, column, rule, message }) =>
      `${file.slice(1)}:${line}:${column}: ${rule}: ${message}`,
  );
}

/** Adds each rule's example to the project, in memory, and names the rules that miss it. */
function selfTest(rules) {
  const found = findings(rules, new Map(rules.rules.map((rule) => rule.example)));
  const fires = ({ name, example: [file] }) =>
    found.some((finding) => finding.rule === name && finding.file === file);
  return rules.rules
    .filter((rule) => !fires(rule))
    .map((rule) => `${rules.name}: ${rule.name} does not fire on its example`);
}

function findings(rules, extraFiles) {
  const project = new Project(rules, extraFiles);
  const found = rules.rules.flatMap((rule) => {
    // A rule about a module that was moved or renamed would pass for ever.
    const missing = rule.required.find((module) => !project.has(module));
    if (missing) {
      const problem = `no source at ${missing.slice(1)}; correct \`root\` or the rule`;
      throw new CannotCheckError(`${rules.name}: ${rule.name}: ${problem}`);
    }
    // Every file of the tree must parse, also one that the rule exempts.
    for (const file of rule.hasShortcut ? [] : project.files) {
      if (rule.within.has(file)) project.source(file);
    }
    return [...CHECKS[rule.check](rule, project)];
  });
  const lineOf = ({ file, line, rule }) => `${file}:${line}:${rule}`;
  const sorted = [...found, ...project.syntaxErrors].sort(
    (a, b) => a.file.localeCompare(b.file, "en") || a.line - b.line || a.column - b.column,
  );
  const seen = new Set();
  return sorted.filter((finding) => !seen.has(lineOf(finding)) && seen.add(lineOf(finding)));
}
