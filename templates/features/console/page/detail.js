// The messages of the job or the bar that was chosen.

function drawDetail(journal, selected) {
  const job = journal.jobs.get(selected);
  const bar = [...journal.jobs.values()].flatMap((it) => it.bars).find((it) => it.key === selected);
  if (!job && !bar) {
    const hint = "Choose a job or a bar to read its messages. The arrow keys move along a lane.";
    return fill(byId("detail"), [element("p", "faint", hint)]);
  }
  const title = element("h2", "", bar ? bar.label : `${job.name} (${job.role})`);
  const messages = (bar ?? job).records.flatMap((record) => messagesOf(record, journal));
  fill(byId("detail"), [title, ...messages]);
}

function messagesOf(record, journal) {
  const message = (heading, text, hasFailed = false) => {
    const body = text && element("pre", "", text);
    return element("div", `message${hasFailed ? " failed" : ""}`, element("h3", "", heading), body);
  };
  switch (record.event) {
    case "job_started":
      return [message("Input", record.input)];
    case "preamble":
      return [message(`System prompt, with the tools ${record.tools.map((it) => it.name).join(", ") || "none"}`, record.system)];
    case "said":
      return [message("Notice to the model", record.text)];
    case "clipped":
      return [message(`Results were cut to ${count(record.bytes)} bytes to fit the budget`)];
    case "turn":
      return [message(turnHeading(record), record.error, Boolean(record.error))];
    case "replied": {
      const calls = record.reply.calls.map((call) => message(`Calls ${call.name}`, pretty(call.arguments)));
      return [record.reply.text && message("Reply", record.reply.text), ...calls];
    }
    case "restarted":
      return [message("Summarised, and begun afresh from", record.input)];
    case "sandbox": {
      const text = [pretty(record.arguments), record.reason].filter(Boolean).join("\n\n");
      return [message(`Decision on ${record.tool}: ${record.decision}`, text, record.decision === "deny")];
    }
    case "tool_call": {
      const given = JSON.stringify(journal.callOf(record)?.arguments) ?? "";
      const text = [given, record.output?.text].filter(Boolean).join("\n\n");
      const ending = record.ok ? `${seconds(record.ms)}${record.cached ? ", from the cache" : ""}` : "failed";
      return [message(`Result of ${record.tool}: ${ending}`, text, !record.ok)];
    }
    case "cap":
      return [message(`Reached the cap on ${record.cap}`, record.error, true)];
    case "citation_removed":
      return [message("Removed a citation that no tool backs", record.citation, true)];
    case "job_ended":
      return record.stopped ? [message(`Ended as ${record.stopped.status}`, record.stopped.error, true)] : [];
    default:
      return [];
  }
}

function turnHeading(turn) {
  const cost = `${count(turn.charged)} tokens, ${dollars(turn.cost_usd)}`;
  if (turn.input_tokens === null) return `Unknown cost, so charged all that was reserved: ${cost}`;
  const input = `${count(turn.input_tokens)} in (${count(turn.cache_read_tokens ?? 0)} from the cache)`;
  return `${turn.error ? "Failed attempt" : "Charged"}: ${cost}; ${input}, ${count(turn.output_tokens)} out`;
}
