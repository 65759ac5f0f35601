/** How a command's process ends. */

const STREAMS = [process.stdout, process.stderr];

/** Aborts on Ctrl-C or SIGTERM, which then no longer end the process. */
export function cancelOnSignal(): AbortSignal {
  const controller = new AbortController();
  // The handlers stay: Ctrl-C arrives twice, from the terminal and again through npm.
  for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => controller.abort());
  // A reader that has gone, as `head` does, is no reason to crash.
  for (const stream of STREAMS) stream.on("error", () => stream.destroy());
  return controller.signal;
}

/** Exits even if an abandoned tool still holds a timer or a socket, once the output is out. */
export async function exit(status: number): Promise<never> {
  await Promise.all(STREAMS.map((stream) => new Promise((done) => stream.write("", done))));
  process.exit(status);
}
