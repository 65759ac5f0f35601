// Runs the TypeScript program named by the first argument, in about half the start-up time of
// `node --import tsx`. Use that instead if you add top-level await, or `import()` a file of yours.

import "tsx/cjs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const program = resolve(process.argv[2]);
process.argv.splice(1, 2, program);
createRequire(import.meta.url)(program);
