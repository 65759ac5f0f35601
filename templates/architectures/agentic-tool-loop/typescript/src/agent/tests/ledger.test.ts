import { expect, test } from "vitest";
import { Ledger } from "../ledger.js";

const tokens = (input: number, output = 0) => ({ input_tokens: input, output_tokens: output });

test("holds a reservation until it is settled, and tells its observer", () => {
  const told: number[] = [];
  const ledger = new Ledger(100, (committed) => told.push(committed));
  const settle = ledger.reserve(tokens(40, 30));
  expect(() => ledger.reserve(tokens(31))).toThrow(RangeError);

  settle(tokens(20, 5));
  expect(ledger.available).toBe(75);
  expect(told).toEqual([70, 25]);
});

test("a share spends from its parent, and returns the rest when it closes", () => {
  const ledger = new Ledger(100);
  const share = ledger.share(60);
  share.reserve(tokens(50))(tokens(10));
  expect([ledger.spent, ledger.available, share.available]).toEqual([10, 40, 50]);

  share.close();
  expect(ledger.available).toBe(90);
});

test("a bill above its reservation halts every share", () => {
  const ledger = new Ledger(100);
  const sibling = ledger.share(50);
  ledger.share(50).reserve(tokens(10))(tokens(11));

  expect(ledger.spent).toBe(11);
  expect(sibling.available).toBe(0);
  expect(ledger.overrun).toMatch(/billed 11 .* 10 reserved/);
});
