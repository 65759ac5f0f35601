// The list of runs, the spending, and what the forms do.

const REFRESH_MS = 5000;
const PAGE_SIZE = 20;
const LARGEST_PAGE = 1000;
const UNREACHABLE = "The service cannot be reached. Trying again…";

let current = null;
let following = new AbortController();
let listLength = PAGE_SIZE;

const tell = (text) => fill(byId("notice"), [text]);
const chosenId = () => decodeURIComponent(location.hash.slice(1));

/** Does `work`, with `control` disabled meanwhile, and shows what goes wrong. */
async function attempt(work, control = null) {
  if (control) control.disabled = true;
  try {
    await work();
  } catch (error) {
    if (error.status === 401) askForToken();
    else if (error.name !== "AbortError") tell(error.status ? error.message : UNREACHABLE);
  } finally {
    if (control) control.disabled = false;
  }
}

function askForToken() {
  if (!byId("sign-in").hidden) return;
  tell(sessionStorage.getItem("token") && "The service refused that token.");
  sessionStorage.removeItem("token");
  byId("app").hidden = true;
  byId("sign-in").hidden = false;
  byId("token").focus();
}

async function refresh() {
  const [{ runs, next }, { limits }] = await Promise.all([ask(`runs?limit=${listLength}`), ask("spend")]);
  if (byId("notice").textContent === UNREACHABLE) tell("");
  byId("app").hidden = false;
  redraw(byId("runs"), runs.length ? runs.map(runItem) : [element("li", "faint", "No runs yet.")]);
  byId("more").hidden = next === null || listLength >= LARGEST_PAGE;
  const matters = (it) => it.limit !== "account-day" || it.account || it.limit_usd !== null;
  fill(byId("spend"), limits.filter(matters).map(limitItem));
}

function runItem(run) {
  const facts = element("span", "faint", ` ${dollars(run.cost_usd)} · ${moment(run.created_at)}`);
  const link = element("a", "", element("div", "goal", run.goal), badge(run.status), facts);
  link.href = `#${encodeURIComponent(run.run_id)}`;
  link.dataset.key = run.run_id;
  if (run.run_id === chosenId()) link.setAttribute("aria-current", "page");
  return element("li", "", link);
}

function limitItem({ limit, account, limit_usd, spent_usd, reserved_usd }) {
  const title = { day: "Today", month: "This month" }[limit] ?? `Today, ${account ?? "no account"}`;
  const unlimited = [element("p", "faint", `${dollars(spent_usd)} spent, with no limit`)];
  const body = limit_usd === null ? unlimited : meter(spent_usd, reserved_usd, limit_usd, dollars);
  return element("div", "", element("p", "text", title), ...body);
}

async function openChosenRun() {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  if (current?.run.run_id !== chosenId()) {
    byId("run").hidden = true;
    byId("empty").hidden = false;
  }
  await refresh();
  if (!chosenId()) return;
  const view = new RunView(await ask(`${pathOf(chosenId())}/journal`, { signal }), decide);
  current = view;
  view.draw();
  byId("run-goal").focus({ preventScroll: true });
  const onEvent = () => view.drawSoon(() => !signal.aborted);
  await follow(view, signal, { onEvent, onConnection: (isUp) => tell(!isUp && UNREACHABLE) });
  await refresh();
}

function reopen() {
  tell("");
  attempt(openChosenRun);
}

function decide(control, call, body) {
  const path = `${pathOf(current.run.run_id)}/approvals/${encodeURIComponent(call.id)}`;
  attempt(() => send(path, { method: "POST", body }).then(reopen), control);
}

function onSubmit(id, work) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(() => work().then(() => event.target.reset()), event.target.querySelector("button"));
  });
}

async function startRun(body) {
  location.hash = encodeURIComponent((await ask("runs", { method: "POST", body })).run_id);
}

function connect() {
  onSubmit("start", () => startRun({ goal: byId("goal").value, account: byId("account").value || undefined }));
  onSubmit("follow-up", () => {
    const { run_id: after, account } = current.run;
    return startRun({ goal: byId("question").value, after, account: account ?? undefined });
  });
  onSubmit("sign-in", async () => {
    sessionStorage.setItem("token", byId("token").value.trim());
    byId("sign-in").hidden = true;
    reopen();
  });
  byId("cancel").addEventListener("click", ({ target }) => {
    attempt(() => send(pathOf(current.run.run_id), { method: "DELETE" }).then(reopen), target);
  });
  byId("more").addEventListener("click", ({ target }) => {
    listLength = Math.min(LARGEST_PAGE, listLength * 2);
    attempt(refresh, target);
  });
  addEventListener("hashchange", reopen);
  setInterval(() => byId("sign-in").hidden && !document.hidden && attempt(refresh), REFRESH_MS);
  reopen();
}

const embeddedRun = JSON.parse(byId("embedded-run").textContent);
// The service forbids framing in a header, which a saved page does not have.
if (top !== self) {
  tell("This page cannot be shown inside another.");
} else if (embeddedRun) {
  byId("side").hidden = true;
  Object.assign(byId("app"), { hidden: false, className: "alone" });
  new RunView(embeddedRun, null).draw();
} else {
  connect();
}
