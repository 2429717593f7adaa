// A worker's calls queue in the API server beside everyone else's. When they take longer than they can, it does
// less at once. Calls that are always equally slow, as to a distant server, lower nothing.
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';

/** The quickest time is forgotten after this long, since the way to the server can change. */
const QUICKEST_KEPT_MS = 5 * 60_000;

/** A waiting message keeps its place in the prefetch, so it can hold up others and the service's stop. */
const MAX_WAIT_MS = 1_000;

export interface ThrottleOptions {
  /** The limit while the server is quick. */
  readonly concurrency: number;
  /** The limit stays above this share of the concurrency, so that work goes on when the server is always busy. */
  readonly leastShare: number;
  /** A call that takes this much longer than the quickest of its kind has waited in the server. */
  readonly queuedMs: number;
  /** Each such call multiplies the limit by this. */
  readonly backOff: number;
  /** Once the limit has fallen to one, the place stays empty this long after each piece of work. */
  readonly restMs?: number;
}

export class Throttle {
  private readonly quickest = new LRUCache<string, number>({ max: 256, ttl: QUICKEST_KEPT_MS });
  private readonly slots: LimitFunction;
  private exactLimit: number;

  constructor(private readonly options: ThrottleOptions) {
    this.slots = pLimit(options.concurrency);
    this.exactLimit = options.concurrency;
  }

  /** How much work may be under way at once. */
  get limit(): number {
    return this.slots.concurrency;
  }

  /** Does the work once there is room under the limit, or after the longest wait. */
  run<T>(work: () => Promise<T>): Promise<T> {
    return new Promise((resolve) => {
      let working: Promise<T> | undefined;
      const start = (): Promise<unknown> => {
        clearTimeout(timer);
        resolve((working ??= work()));
        return working.catch(() => {});
      };
      const timer = setTimeout(() => void start(), MAX_WAIT_MS);
      void this.slots(() => start().then(() => this.rest()));
    });
  }

  /** Lets a call that has just been made adjust the limit. One that fails tells nothing of the usual time. */
  async timed<T>(kindOfCall: string, call: Promise<T>): Promise<T> {
    const started = performance.now();
    const answer = await call;
    this.observe(kindOfCall, performance.now() - started);
    return answer;
  }

  /** The limit falls quickly and rises slowly: by one for each round of quick calls. */
  observe(kindOfCall: string, milliseconds: number): void {
    const quickest = this.quickest.get(kindOfCall) ?? Infinity;
    if (milliseconds < quickest) this.quickest.set(kindOfCall, milliseconds);
    const { exactLimit } = this;
    const { concurrency, leastShare, queuedMs, backOff } = this.options;
    const wanted = milliseconds - quickest > queuedMs ? exactLimit * backOff : exactLimit + 1 / exactLimit;
    this.exactLimit = Math.min(Math.max(wanted, Math.ceil(concurrency * leastShare)), concurrency);
    const limit = Math.round(this.exactLimit);
    if (limit !== this.limit) this.slots.concurrency = limit;
  }

  private async rest(): Promise<void> {
    const { restMs, concurrency } = this.options;
    if (restMs && this.limit === 1 && concurrency > 1)
      await new Promise((resolve) => setTimeout(resolve, restMs));
  }
}
