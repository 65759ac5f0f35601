/** Stopping a run from outside its jobs, and the ways in which those jobs wait. */

import { Stopped } from "./outcome.js";

/** Node's timers fire at once when asked to wait longer. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

type Work<T> = (signal: AbortSignal) => T | Promise<T>;
type Waiters = Set<(reason: Stopped) => void>;

/** One listener serves all runs on a signal, as Node takes more than ten for a leak. */
const followers = new WeakMap<AbortSignal, Set<Halt>>();

function cancelFollowers(this: AbortSignal): void {
  for (const halt of followers.get(this) ?? []) halt.abort(Stopped.cancelled());
}

export class Halt {
  #reason: Stopped | undefined;
  #isAborted = false;
  readonly #onStop: Waiters = new Set();
  readonly #onAbort: Waiters = new Set();

  /** Lends `work` a halt that `signal` cancels, and leaves nothing on the signal afterwards. */
  static async under<T>(
    signal: AbortSignal | undefined,
    work: (halt: Halt) => Promise<T>,
  ): Promise<T> {
    const halt = new Halt();
    if (signal?.aborted) halt.abort(Stopped.cancelled());
    if (!signal) return work(halt);
    const halts = followers.get(signal) ?? new Set();
    followers.set(signal, halts.add(halt));
    if (halts.size === 1) signal.addEventListener("abort", cancelFollowers);
    try {
      return await work(halt);
    } finally {
      halts.delete(halt);
      if (halts.size === 0) signal.removeEventListener("abort", cancelFollowers);
    }
  }

  /** The reason that puts a run back in the queue, for another process to carry on. */
  static suspension(): Stopped {
    return new Stopped("queued", "the run waits for another process");
  }

  /** Nothing new starts once this is set. */
  get reason(): Stopped | undefined {
    return this.#reason;
  }

  /** Lets requests and calls that are under way finish. The first reason given stands. */
  stop(reason: Stopped): void {
    this.#reason ??= reason;
    for (const wake of this.#onStop) wake(this.#reason);
  }

  /** Drops what is under way too. */
  abort(reason: Stopped): void {
    this.#isAborted = true;
    this.stop(reason);
    for (const wake of this.#onAbort) wake(this.#reason ?? reason);
  }

  check(): void {
    if (this.#reason) throw this.#reason;
  }

  /** Awaits work that is worth finishing, or drops it and signals it when the run is aborted. */
  async unlessAborted<T>(work: Work<T>): Promise<T> {
    if (this.#isAborted) this.check();
    return unless(this.#onAbort, work);
  }

  /** The same for a mere wait, which is dropped as soon as the run is stopped. */
  async unlessStopped<T>(wait: Work<T>): Promise<T> {
    this.check();
    return unless(this.#onStop, wait);
  }

  sleep(ms: number): Promise<void> {
    return this.unlessStopped((signal) => sleep(ms, signal));
  }
}

async function unless<T>(waiters: Waiters, work: Work<T>): Promise<T> {
  const controller = new AbortController();
  let wake = (_: Stopped) => {};
  const halted = new Promise<never>((_, reject) => {
    wake = (reason) => {
      reject(reason);
      controller.abort(reason);
    };
  });
  waiters.add(wake);
  try {
    return await Promise.race([halted, (async () => work(controller.signal))()]);
  } finally {
    waiters.delete(wake);
  }
}

export function startTimer(ms: number, ring: () => void): NodeJS.Timeout {
  return setTimeout(ring, Math.min(ms, LONGEST_TIMER_MS));
}

/** Ends early, with no error, if `signal` aborts. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await endsWithin(ms, new Promise(() => {}), signal);
}

/** Whether `work` ends, well or badly, within `ms` and before `signal` aborts. */
export function endsWithin(
  ms: number,
  work: Promise<unknown>,
  signal?: AbortSignal,
): Promise<boolean> {
  return new Promise((resolve) => {
    const tell = (hasEnded: boolean) => () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
      resolve(hasEnded);
    };
    const giveUp = tell(false);
    const timer = startTimer(signal?.aborted ? 0 : ms, giveUp);
    signal?.addEventListener("abort", giveUp);
    work.then(tell(true), tell(true));
  });
}

/** Unlike `Promise.all`, this waits for the others before it throws the first failure. */
export async function joinAll<T>(work: readonly Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(work)).map((settled) => {
    if (settled.status === "rejected") throw settled.reason;
    return settled.value;
  });
}

/** Lets a number of callers work at a time, in the order in which they came. */
export class Slots {
  #free: number;
  readonly #waiting: (() => void)[] = [];

  constructor(count: number) {
    this.#free = count;
  }

  async with<T>(work: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free -= 1;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free += 1;
    }
  }
}
