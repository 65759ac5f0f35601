import type { Ledger } from "./ledger.js";

const OFFLINE_NOTICE = "Offline run: no model was used.";

export type Status = "ok" | "partial" | "budget-exceeded" | "turn-cap" | "failed" | "cancelled";

/** What `--json` prints, hence the field names. */
export interface Outcome {
  run_id: string;
  status: Status;
  answer: string;
  error: string | null;
  tokens_spent: number;
  token_budget: number;
  wall_ms: number;
}

export type Ending = Pick<Outcome, "status" | "answer" | "error">;

export interface RunRecord {
  id: string;
  startedAt: number;
  ledger: Ledger;
  offline: boolean;
}

export function outcomeOf<E extends Ending>(run: RunRecord, ending: E): Outcome & E {
  const { ledger } = run;
  return {
    run_id: run.id,
    ...ending,
    ...(run.offline && { answer: `${OFFLINE_NOTICE}\n\n${ending.answer}`.trimEnd() }),
    ...(ledger.overrun && { status: "budget-exceeded", error: ledger.overrun }),
    tokens_spent: ledger.spent,
    token_budget: ledger.budget,
    wall_ms: Date.now() - run.startedAt,
  };
}
