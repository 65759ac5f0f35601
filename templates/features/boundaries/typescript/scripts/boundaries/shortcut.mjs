// Tells without a parse that a file cannot name a module.
//
// To reach a module a file must spell the last part of its name or an alias for it, lie inside it,
// or take it from another file that does so and is reported itself. Any other file needs no parse.

const CODE_ESCAPE = /\\(?:x([\da-f]{2})|u([\da-f]{4})|u\{0*([\da-f]{1,4})\})/gi;
const LINE_CONTINUATION = /\\(?:\r\n|[\n\r\u2028\u2029])/g;

/** The words, and the start of each alias that can lead to one without spelling it. */
export function withAliases(words, aliases) {
  const hides = (target) =>
    words.some((word) => target.includes(word)) || /[^/]\*|\*[^./]/.test(target);
  const hiding = aliases.filter(({ targets }) => targets.some(hides));
  return [...words, ...hiding.map(({ key }) => key.split("*")[0])];
}

export function maySpell(text, words) {
  const spells = (candidate) => words.some((word) => candidate.includes(word));
  return spells(text) || (text.includes("\\") && spells(withoutEscapes(text)));
}

function withoutEscapes(text) {
  return text
    .replace(CODE_ESCAPE, (_, x, u, braced) => String.fromCharCode(Number(`0x${x ?? u ?? braced}`)))
    .replace(LINE_CONTINUATION, "")
    .replaceAll("\\", "");
}
