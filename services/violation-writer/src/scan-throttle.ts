// A scan's writes queue in the API server beside everyone else's. When calls take longer than they can, fewer of a
// scan's results are written at once. Calls that are always equally slow, as to a distant server, lower nothing.
import type { Collection } from '@bylaw/cluster';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import type { RecordStore } from './records.ts';

/** A call that takes this much longer than the quickest of its kind has waited in the server. */
const QUEUED_MS = 50;
/** The quickest time is forgotten after this long, since the way to the server can change. */
const QUICKEST_KEPT_MS = 5 * 60_000;
/** The limit stays above this share of the concurrency, so that a scan ends even on a server that is always busy. */
const LEAST_SHARE = 1 / 4;
const BACK_OFF = 0.9;
/** A waiting message keeps its place in the prefetch, so it can hold up live results and the service's stop. */
const MAX_WAIT_MS = 1_000;

export class ScanThrottle {
  private readonly quickest = new LRUCache<string, number>({ max: 256, ttl: QUICKEST_KEPT_MS });
  private readonly slots: LimitFunction;
  private exactLimit: number;

  constructor(private readonly concurrency: number) {
    this.slots = pLimit(concurrency);
    this.exactLimit = concurrency;
  }

  /** How many messages from scans may be written at once. */
  get limit(): number {
    return this.slots.concurrency;
  }

  /** Writes once there is room under the limit, or after the longest wait. */
  run(write: () => Promise<void>): Promise<void> {
    return new Promise((resolve) => {
      let writing: Promise<void> | undefined;
      const start = (): Promise<void> => {
        clearTimeout(timer);
        resolve((writing ??= write()));
        return writing.catch(() => {});
      };
      const timer = setTimeout(() => void start(), MAX_WAIT_MS);
      void this.slots(start);
    });
  }

  /** The same store, whose calls adjust the limit. A call that fails tells nothing of the usual time. */
  timing(store: RecordStore): RecordStore {
    const timed = async <T>(verb: string, { resource }: Collection, call: Promise<T>): Promise<T> => {
      const started = performance.now();
      const answer = await call;
      this.observe(`${verb} ${resource}`, performance.now() - started);
      return answer;
    };
    return {
      list: (...args) => store.list(...args),
      find: (...args) => timed('get', args[0], store.find(...args)),
      create: (...args) => timed('create', args[0], store.create(...args)),
      update: (...args) => timed('update', args[0], store.update(...args)),
      delete: (...args) => timed('delete', args[0], store.delete(...args)),
    };
  }

  /** The limit falls quickly and rises slowly: by one for each round of quick calls. */
  observe(kindOfCall: string, milliseconds: number): void {
    const quickest = this.quickest.get(kindOfCall) ?? Infinity;
    if (milliseconds < quickest) this.quickest.set(kindOfCall, milliseconds);
    const { exactLimit, concurrency } = this;
    const wanted = milliseconds - quickest > QUEUED_MS ? exactLimit * BACK_OFF : exactLimit + 1 / exactLimit;
    this.exactLimit = Math.min(Math.max(wanted, concurrency * LEAST_SHARE), concurrency);
    const limit = Math.ceil(this.exactLimit);
    if (limit !== this.limit) this.slots.concurrency = limit;
  }
}
