/** Runs, their journals and their spending. The logic is written once, above any database. */

export { decideCall, readVerdict, type Verdict } from "./approvals.js";
export {
  type Access,
  type Cell,
  type Database,
  Rejected,
  type Store,
  timestamp,
} from "./database.js";
export {
  type Appended,
  appendRecords,
  type Held,
  renewLease,
  type Taken,
  takeRun,
  waitingRuns,
} from "./holding.js";
export {
  type Admission,
  acceptRun,
  isCancelRequested,
  type Kind,
  type Lease,
  listRuns,
  type Page,
  pageJson,
  pruneRuns,
  readJournal,
  readRun,
  requestCancel,
  type StoredRun,
  summaryOf,
  type Terms,
  withJournal,
} from "./runs.js";
export { storeOn } from "./schema.js";
export { readSpending, type Shortage, type Spending, sharedRoom } from "./spending.js";
