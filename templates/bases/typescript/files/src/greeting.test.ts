import { expect, test } from "vitest";
import { greet } from "./greeting.js";

test("greets by name, or else the world", () => {
  expect(greet("team")).toBe("Hello, team!");
  expect(greet()).toBe("Hello, world!");
});
