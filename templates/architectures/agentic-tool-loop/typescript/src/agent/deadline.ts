/**
 * Runs `work` until it ends, `signal` aborts or the time is up. The work is handed a signal for
 * the last two, and is abandoned if it ignores it.
 */
export async function withDeadline<T>(
  seconds: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => T | Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const controller = new AbortController();
  const stopped = new Promise<never>((_, reject) => {
    controller.signal.addEventListener("abort", () => reject(controller.signal.reason));
  });
  const cancel = () => controller.abort(signal.reason);
  const expire = () => controller.abort(new Error(`timed out after ${seconds} s`));
  const timer = setTimeout(expire, seconds * 1000);
  signal.addEventListener("abort", cancel);
  try {
    return await Promise.race([stopped, work(controller.signal)]);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", cancel);
  }
}
