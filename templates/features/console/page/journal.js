// Builds up what the page shows of a run from the records of its journal.

class Journal {
  lastSeq = 0;
  /** By name. Each has its `bars` and its `records`. */
  jobs = new Map();
  dropped = [];
  spent = 0;
  cost = 0;
  /** The bars of the requests in flight, by reservation. */
  inFlight = new Map();
  /** Milliseconds of work since the run began. Pauses and crashes are left out. */
  now = 0;
  #lastTime = null;
  #calls = new Map();

  add(record) {
    if (record.seq <= this.lastSeq) return;
    this.lastSeq = record.seq;
    const time = Date.parse(record.ts);
    if (this.#lastTime !== null && record.event !== "taken") {
      this.now += Math.max(0, time - this.#lastTime);
    }
    this.#lastTime = time;
    // A run from before the journal has only its trace, which names no job.
    const name = record.job || (record.event === "turn" || record.tool ? record.task_id || record.role : "");
    if (!name || record.event === "inherited") return;
    if (!this.jobs.has(name)) {
      this.jobs.set(name, { name, role: record.role, bars: [], records: [], told: [] });
    }
    const job = this.jobs.get(name);
    job.records.push(record);
    this.#take(job, record);
  }

  get reserved() {
    const size = ({ records: [it] }) => it.reserved_input + it.reserved_output;
    return [...this.inFlight.values()].reduce((sum, bar) => sum + size(bar), 0);
  }

  callOf(record) {
    return this.#calls.get(record.call_id);
  }

  #take(job, record) {
    const bar = (kind, label, start) => {
      const made = { key: String(record.seq), kind, label, start, end: this.now, records: [record] };
      job.bars.push(made);
      return made;
    };
    switch (record.event) {
      case "reserved": {
        const turn = bar("turn", `Turn on ${record.model}`, this.now);
        // A turn shows what the model was told since the one before.
        turn.records.push(...job.told.splice(0));
        turn.end = null;
        this.inFlight.set(record.reservation, turn);
        break;
      }
      case "turn": {
        const turn = this.inFlight.get(record.reservation);
        this.inFlight.delete(record.reservation);
        turn?.records.push(record);
        job.latestTurn = Object.assign(turn ?? bar("turn", "Turn", this.now), { end: this.now });
        job.latestTurn.failed = Boolean(record.error);
        this.spent += record.charged;
        this.cost = this.cost === null || record.cost_usd == null ? null : this.cost + record.cost_usd;
        break;
      }
      case "replied":
        for (const call of record.reply.calls) this.#calls.set(call.id, call);
        job.latestTurn.records.push(record);
        break;
      case "restarted":
        job.latestTurn.records.push(record);
        break;
      case "sandbox":
        if (record.decision === "ask") bar("asked", `Asked about ${record.tool}`, this.now);
        break;
      case "tool_call":
        bar("call", `Call of ${record.tool}`, Math.max(0, this.now - record.ms)).failed = !record.ok;
        job.told.push(record);
        break;
      case "job_started":
      case "said":
        job.stopped = null;
        job.told.push(record);
        break;
      case "planned":
        this.dropped.push(...record.plan.dropped);
        break;
      case "job_ended":
        job.stopped = record.stopped;
        job.citations = job.name.startsWith("task-") ? record.submitted?.citations : [];
        break;
    }
  }
}
