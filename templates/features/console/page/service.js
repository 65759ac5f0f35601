// The way to the service. Paths are relative, so that a proxy may put it under a prefix.

const RECONNECT_MS = 1000;

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The token travels only in a header, which is why event streams are read with `fetch` too. */
async function send(path, { body, headers, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, {
    ...options,
    body: body && JSON.stringify(body),
    cache: "no-store",
    headers: {
      ...headers,
      ...(body && { "content-type": "application/json" }),
      ...(token && { authorization: `Bearer ${token}` }),
    },
  });
  if (response.ok) return response;
  const told = await response.json().catch(() => ({}));
  throw new Refusal(response.status, told.error ?? `the service answered ${response.status}`);
}

const ask = async (path, options) => (await send(path, options)).json();
const pathOf = (runId) => `runs/${encodeURIComponent(runId)}`;

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const blocks = (unread + piece.value).split("\n\n");
    unread = blocks.pop();
    for (const block of blocks) {
      const field = (name) => block.split("\n").find((line) => line.startsWith(name))?.slice(name.length);
      if (field("data:")) yield { name: field("event:")?.trim(), data: JSON.parse(field("data:")) };
    }
  }
}

/** Feeds `view` until its run ends or pauses, and goes on from the last record if the line is cut. */
async function follow(view, signal, { onEvent, onConnection }) {
  while (!view.outcome && !signal.aborted) {
    try {
      const headers = { "last-event-id": view.journal.lastSeq };
      const response = await send(`${pathOf(view.run.run_id)}/events?journal=true`, { headers, signal });
      onConnection(true);
      for await (const { name, data } of eventsOf(response)) {
        if (name === "text") view.liveText += data.text;
        else if (name === "outcome") view.outcome = data;
        else view.add(data);
        onEvent();
      }
    } catch (error) {
      if (error.status < 500) throw error;
    }
    if (view.outcome || signal.aborted) return;
    // Text is not stored, so a piece that was missed would leave a hole in it.
    view.liveText &&= `${view.liveText} […] `.replace(/( \[…\] )+$/, "$1");
    onConnection(false);
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}
