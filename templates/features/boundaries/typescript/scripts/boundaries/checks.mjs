// The five kinds of check that a rule can ask for.
import path from "node:path";
import { numberedNames } from "./caps.mjs";
import { declarations, fields } from "./fields.mjs";
import { moduleOf } from "./resolver.mjs";
import { squash } from "./rules.mjs";

const WORD = /[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+/g;

export const CHECKS = {
  *uses(rule, project) {
    for (const file of covered(rule, project)) {
      if (rule.hasShortcut && !project.mayUsePrivate(file)) continue;
      yield* forbiddenUses(rule, project, file, (place) => rule.forbids(place));
    }
  },

  *siblings(rule, project) {
    const folderOf = (module) => {
      const parent = rule.within.stems.find((stem) => module.startsWith(`${stem}/`));
      const child = parent && module.split("/", parent.split("/").length + 1).join("/");
      return child && project.isFolder(child) && !rule.exempt.has(child) ? child : undefined;
    };
    for (const file of covered(rule, project)) {
      const own = folderOf(moduleOf(file));
      if (!own) continue;
      yield* forbiddenUses(rule, project, file, ([module]) => (folderOf(module) ?? own) !== own);
    }
  },

  *registered(rule, project) {
    const used = new Set([rule.registry]);
    for (const user of used) {
      for (const { file, uses } of project.sourcesOf(user)) {
        // A tool that is a folder vouches for the modules it uses in that folder.
        const folder = user === rule.registry ? "" : path.posix.dirname(file);
        if (rule.within.stems.includes(folder)) continue;
        for (const [module] of uses.flatMap(({ place }) => project.reached(place))) {
          if (isInside(module, folder) && rule.covers(module)) used.add(module);
        }
      }
    }
    for (const file of covered(rule, project).filter((each) => !/\.d\.[cm]?ts$/.test(each))) {
      if ([...used].some((module) => isInside(module, moduleOf(file)))) continue;
      yield finding(rule, project.source(file), undefined, "the registry does not use it");
    }
  },

  *numbers(rule, project) {
    for (const source of covered(rule, project).map((file) => project.source(file))) {
      for (const { node, name } of numberedNames(source)) {
        const words = name.match(WORD) ?? [];
        if (words.some((_, start) => rule.names.test(squash(words.slice(start).join(""))))) {
          yield finding(rule, source, node, `gives ${name} a number`);
        }
      }
    }
  },

  *fields(rule, project) {
    const files = covered(rule, project);
    const declared = files.flatMap((file) =>
      declarations(project, project.source(file), rule.type),
    );
    if (declared.length === 0) {
      const message = `declare ${rule.type} here, where it can be checked`;
      yield { file: files[0] ?? rule.required[0], line: 1, column: 1, rule: rule.name, message };
    }
    for (const { source, node, name } of declared.flatMap((each) => fields(project, each))) {
      if (name && rule.names.test(squash(name))) {
        yield finding(rule, source, node, `${rule.type} has the field ${name}`);
      }
    }
  },
};

function* forbiddenUses(rule, project, file, isForbidden) {
  const source = project.source(file);
  for (const { node, place } of source.uses) {
    const trail = project.reached(place, rule.exempt);
    const hit = trail.find((each) => each[0] !== source.module && isForbidden(each));
    if (hit) yield finding(rule, source, node, `uses ${shown(hit)}`);
  }
}

function covered(rule, project) {
  return project.files.filter((file) => rule.covers(moduleOf(file) || "/"));
}

function isInside(module, folder) {
  return `${module}/`.startsWith(`${folder}/`);
}

function finding(rule, source, node, fact) {
  return { ...source.locate(node), rule: rule.name, message: `${rule.advice} (${fact})` };
}

function shown([module, ...names]) {
  if (module.startsWith("/")) return module.slice(1);
  return [module, ...names.filter((name) => name !== "*")].join(".");
}
