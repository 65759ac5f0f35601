export { type LeadOptions, type RunOutcome, runLead } from "./lead.js";
export { TEAM_ROLES } from "./team.js";
