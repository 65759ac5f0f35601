import { defineConfig } from "vitest/config";

// `test:agent` runs the agents' tests alone, whatever else this project tests or bundles with.
export default defineConfig({
  css: { postcss: {} },
  test: {
    include: ["src/{agent,agents,durable}/**/*.test.ts", "tests/architecture/**/*.test.*"],
  },
});
