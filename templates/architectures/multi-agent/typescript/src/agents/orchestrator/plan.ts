/** The first step: from a goal to briefs. */

import type { Ledger } from "../../agent/ledger.js";
import type { Ending } from "../../agent/outcome.js";
import { PLANNER_MAX_TURNS } from "../config.js";
import { PLANNER_ROLE } from "../contracts/role.js";
import { type Brief, planSchema, SUBMIT_PLAN } from "../contracts/task.js";
import { PLANNER_PROMPT } from "../prompts.js";
import { WORKERS } from "../workers/index.js";
import type { Plan } from "./conduct.js";
import { synthesisTokens } from "./synthesize.js";
import { runJob, type Team, toolsOf } from "./team.js";
import { workerJob } from "./work.js";

export async function planGoal(team: Team, goal: string, ledger: Ledger): Promise<Plan | Ending> {
  const { status, submitted, error } = await runJob(team, plannerJob(team, goal), ledger);
  if (!submitted) {
    const stopped = status === "cancelled" || status === "budget-exceeded";
    return { status: stopped ? status : "failed", answer: "", error: `no valid plan: ${error}` };
  }
  const { tasks, dropped } = selectBriefs(team, submitted.tasks);
  return {
    tasks,
    dropped,
    leastShare: Math.max(...tasks.map((task) => team.runner.quote(workerJob(team, task)))),
    synthesisTokens: synthesisTokens(team, goal, { tasks, dropped }),
  };
}

function plannerJob(team: Team, goal: string) {
  const roster = WORKERS.map(
    (worker) => `- ${worker.name}: ${worker.purpose} Tools: ${toolsOf(worker, team).join(", ")}`,
  );
  const cap = `Submit at most ${team.config.limits.fanOutCap} briefs.`;
  return {
    role: PLANNER_ROLE,
    system: [PLANNER_PROMPT, "", "Workers:", ...roster, "", cap].join("\n"),
    prompt: goal,
    tools: [],
    submission: {
      name: SUBMIT_PLAN,
      description: "Hand in the briefs.",
      schema: planSchema(WORKERS.map(({ name }) => name)),
      required: true,
    },
    maxTurns: PLANNER_MAX_TURNS,
  };
}

/** Drops repeats first, so that they take no place under the cap. */
function selectBriefs(team: Team, briefs: readonly Brief[]): Pick<Plan, "tasks" | "dropped"> {
  const { fanOutCap } = team.config.limits;
  const tasks: Plan["tasks"] = [];
  const dropped: Plan["dropped"] = [];
  const seen = new Set<string>();
  for (const brief of briefs) {
    const { worker, objective } = brief;
    const key = `${worker} ${objective.trim().replace(/\s+/g, " ").toLowerCase()}`;
    if (seen.has(key)) {
      dropped.push({ worker, objective, reason: "repeats an earlier brief" });
    } else if (tasks.length === fanOutCap) {
      dropped.push({ worker, objective, reason: `over the fan-out cap of ${fanOutCap}` });
    } else {
      tasks.push({ ...brief, task_id: `task-${tasks.length + 1}` });
    }
    seen.add(key);
  }
  if (seen.size > fanOutCap) team.tracer(PLANNER_ROLE)({ event: "cap", cap: "fan-out" });
  return { tasks, dropped };
}
