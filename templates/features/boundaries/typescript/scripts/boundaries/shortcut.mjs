// Tells without a parse that a file cannot use a private module.
//
// To reach a module, a file must lie inside it, quote a specifier that leads there, or take it from
// another file that does so and is reported itself. Such a specifier holds the last part of the
// module's name, or an alias that hides it. So it is enough to resolve whatever stands between
// quotes around those words, be it code or comment.
import path from "node:path";
import { moduleOf } from "./resolver.mjs";

const ESCAPE = /\\(?:x([\da-f]{2})|u([\da-f]{4})|u\{([\da-f]+)\}|(\r\n|[\n\r\u2028\u2029])|(.))/gi;
const QUOTES = ['"', "'", "`"];

/** Makes the test `(file, text) => boolean` for the modules that `rules` forbid. */
export function shortcutFor(rules, resolver) {
  const names = rules.flatMap((rule) => rule.modules.stems.map((m) => path.posix.basename(m)));
  const hides = (target) =>
    names.some((name) => target.includes(name)) || /[^/]\*|\*[^./]/.test(target);
  const hiding = resolver.aliases.filter(({ targets }) => targets.some(hides));
  const words = [...new Set([...names, ...hiding.map(({ key }) => key.split("*")[0])])];
  const isPrivate = (module) => rules.some((rule) => rule.modules.has(module));

  return (file, text) => {
    if (words.includes("") || isPrivate(moduleOf(file))) return true;
    const plain = text.replace(ESCAPE, decodeEscape);
    // The path of a `/// <reference>` is relative even without a dot.
    return words
      .flatMap((word) => quotedAround(word, plain))
      .flatMap((specifier) => [specifier, `./${specifier}`])
      .some((specifier) => resolver.resolve(specifier, file).some(isPrivate));
  };
}

function decodeEscape(_, byte, unit, point, lineBreak, other) {
  if (lineBreak) return "";
  const character = other ?? String.fromCharCode(Number.parseInt(byte ?? unit ?? point, 16));
  return QUOTES.includes(character) ? "_" : character;
}

function quotedAround(word, text) {
  const found = [];
  for (let at = text.indexOf(word); at !== -1; at = text.indexOf(word, at + 1)) {
    const before = text.slice(text.lastIndexOf("\n", at) + 1, at);
    const after = text.slice(at, text.indexOf("\n", at) + 1 || undefined);
    for (const quote of QUOTES.filter((each) => before.includes(each) && after.includes(each))) {
      found.push(
        before.slice(before.lastIndexOf(quote) + 1) + after.slice(0, after.indexOf(quote)),
      );
    }
  }
  return found;
}
