// One run on the page.

const ENDED = ["ok", "partial", "budget-exceeded", "turn-cap", "failed", "cancelled"];

class RunView {
  journal = new Journal();
  /** The reply that the model is writing. */
  liveText = "";
  #selected = null;
  #shownDetail = null;
  #shownPending = null;
  #isDue = false;

  /** `decide` is null on a page that has no service behind it. */
  constructor({ run, outcome, journal }, decide) {
    Object.assign(this, { run, outcome, decide });
    for (const record of journal) this.journal.add(record);
  }

  add(record) {
    this.journal.add(record);
    if (record.event === "reserved") this.liveText = "";
    if (record.event === "taken") this.run.status = "running";
  }

  /** Events come in bursts, and one drawing serves a whole burst. */
  drawSoon(isCurrent) {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      if (isCurrent()) this.draw();
    });
  }

  draw() {
    const { run, outcome, journal } = this;
    const status = outcome?.status ?? run.status;
    byId("empty").hidden = true;
    byId("run").hidden = false;
    fill(byId("run-goal"), [run.goal]);
    fill(byId("run-status"), [badge(status)]);
    byId("cancel").hidden = !this.decide || ENDED.includes(status);
    byId("follow-up").hidden = !this.decide || !ENDED.includes(status);
    const facts = [
      dollars(outcome ? outcome.cost_usd : journal.cost),
      seconds(outcome?.wall_ms ?? journal.now),
      moment(run.created_at),
      run.account && `account ${run.account}`,
      run.after && `follows ${run.after}`,
      `run ${run.run_id}`,
    ];
    fill(byId("run-facts"), [facts.filter(Boolean).join(" · ")]);
    const spent = outcome?.tokens_spent ?? journal.spent;
    fill(byId("meter"), meter(spent, journal.reserved, run.token_budget, count, " tokens"));
    this.#drawPending();
    this.#drawTroubles();
    this.#drawAnswer();
    drawTimeline(journal, this.#selected, (key) => this.#select(key));
    // Drawn again, the messages would lose their scroll position.
    const detail = `${this.#selected} ${journal.lastSeq}`;
    if (detail !== this.#shownDetail) drawDetail(journal, this.#selected);
    this.#shownDetail = detail;
  }

  #select(key) {
    this.#selected = key;
    this.draw();
  }

  #drawPending() {
    const pending = this.outcome?.pending ?? [];
    // Drawn again, the form would lose a reason that is being typed.
    const ids = pending.map((call) => call.id).join();
    if (ids !== this.#shownPending) fill(byId("pending"), pending.map((call) => this.#approval(call)));
    this.#shownPending = ids;
  }

  #approval(call) {
    const title = element("h2", "", `${call.task_id ?? "The agent"} wants to call ${call.tool}`);
    const card = element("section", "card approval", title, element("pre", "", pretty(call.arguments)));
    if (!this.decide) return card;
    const reason = element("input", "");
    reason.placeholder = "Reason for denying (optional)";
    reason.setAttribute("aria-label", reason.placeholder);
    const deny = button("deny", (it) => this.decide(it.target, call, { approve: false, reason: reason.value || undefined }), "Deny");
    const approve = button("approve primary", (it) => this.decide(it.target, call, { approve: true }), "Approve");
    card.append(element("div", "row", reason, deny, approve));
    return card;
  }

  #drawTroubles() {
    const { outcome, journal } = this;
    const item = (status, text) => element("li", "", badge(status), " ", text);
    const jobs = [...journal.jobs.values()];
    const removals = jobs.flatMap((job) => job.records.filter((it) => it.event === "citation_removed"));
    const stopped = jobs.filter((job) => job.stopped && job.stopped.error !== outcome?.error);
    const troubles = [
      outcome?.error && outcome.status !== "paused" && item(outcome.status, outcome.error),
      ...stopped.map((job) => item(job.stopped.status, `${job.name}: ${job.stopped.error}`)),
      ...(outcome?.dropped ?? journal.dropped).map((it) => item("dropped", `${it.objective} (${it.reason})`)),
      ...(outcome?.denied ?? []).map((it) => item("denied", [it.tool, it.reason].filter(Boolean).join(": "))),
      ...removals.map((it) => item("unbacked", `${it.job} cited ${it.citation}, which no tool gave it`)),
    ].filter(Boolean);
    fill(byId("troubles"), troubles).hidden = !troubles.length;
  }

  #drawAnswer() {
    const { outcome, journal } = this;
    const answer = outcome?.result ? pretty(outcome.result) : (outcome?.answer ?? this.liveText);
    const hasEnded = ENDED.includes(outcome?.status);
    byId("answer-card").hidden = !answer && !hasEnded;
    fill(byId("answer"), [answer || element("span", "faint", "The run gave no answer.")]);
    const citations = new Set([...journal.jobs.values()].flatMap((job) => job.citations ?? []));
    fill(byId("citations"), [...citations].map((citation) => element("li", "", citation)));
  }
}
