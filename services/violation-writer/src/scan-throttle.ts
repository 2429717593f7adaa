import { Throttle } from '@bylaw/cluster';
import type { RecordStore } from './records.ts';

/** Limits how many of a scan's results are written at once. */
export function scanThrottle(concurrency: number): Throttle {
  return new Throttle({ concurrency, leastShare: 1 / 4, queuedMs: 50, backOff: 0.9 });
}

/** The same store, whose calls adjust the throttle's limit. */
export function timedStore(store: RecordStore, throttle: Throttle): RecordStore {
  return {
    list: (...args) => store.list(...args),
    find: (...args) => throttle.timed(`get ${args[0].resource}`, store.find(...args)),
    create: (...args) => throttle.timed(`create ${args[0].resource}`, store.create(...args)),
    update: (...args) => throttle.timed(`update ${args[0].resource}`, store.update(...args)),
    delete: (...args) => throttle.timed(`delete ${args[0].resource}`, store.delete(...args)),
  };
}
