// Audits and their reports cost the API server more than the requests that led to them. While it is busy, as in a
// rollout, they stay in the queue and let those requests go first.
import { Throttle, type ApiClient } from '@bylaw/cluster';
import type { Metrics, Settings } from '@bylaw/runtime';

/** A read is mostly answered from a cache, so a short wait already shows a busy server. */
const RESPONSE = { queuedMs: 10, backOff: 0.5, leastShare: 1 / 16 };

type Reader = Pick<ApiClient, 'find' | 'isAvailable'>;

export class AuditThrottle {
  private readonly throttle: Throttle;

  constructor(
    private readonly settings: Pick<Settings, 'concurrency' | 'maxAuditDelay'>,
    metrics: Metrics,
  ) {
    const throttle = new Throttle({ concurrency: settings.concurrency, ...RESPONSE });
    this.throttle = throttle;
    metrics.gauge({
      name: 'bylaw_audit_concurrency',
      help: 'How many recent requests may be audited at once. It falls while the API server is slower than usual.',
      collect() {
        this.set(throttle.limit);
      },
    });
  }

  /** The same client, whose reads adjust the limit. */
  timing(api: Reader): Reader {
    if (this.settings.maxAuditDelay === 0) return api;
    return {
      isAvailable: () => api.isAvailable(),
      find: (address, options) => {
        const kindOfCall = `${options?.cached ? 'cached' : 'stored'} ${address.resource}`;
        return this.throttle.timed(kindOfCall, api.find(address, options));
      },
    };
  }

  /** An old request is not held back, so that the queue stops growing on a server that is always busy. */
  run(audit: () => Promise<void>, ageMs: number): Promise<void> {
    return ageMs < this.settings.maxAuditDelay ? this.throttle.run(audit) : audit();
  }
}
