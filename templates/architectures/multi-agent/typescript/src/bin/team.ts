import type { RunOutcome } from "../agents/index.js";

/** What the closing line says of a team. */
export function teamDetails({ workers, dropped }: RunOutcome): string[] {
  const failures = workers.filter(({ status }) => status !== "ok").length;
  return [
    `${workers.length} ${workers.length === 1 ? "worker" : "workers"}`,
    `${failures} failed`,
    ...(dropped.length > 0 ? [`${dropped.length} dropped`] : []),
  ];
}
