/** The lead: it plans, divides the budget, fans out and writes the answer. */

export { type LeadOptions, type RunOutcome, runLead, TEAM_ROLES, Team } from "./team.js";
