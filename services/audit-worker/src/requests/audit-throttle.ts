// Audits and their reports cost the API server more than the requests that led to them. While it is busy, as in a
// rollout, they stay in the queue and let those requests go first. Only the read of the stored object takes a place
// under the limit, so that a slow policy holds up no other audit.
import { Throttle } from '@bylaw/cluster';
import type { Metrics, Settings } from '@bylaw/runtime';

/** A read is mostly answered from a cache: a short wait already shows a busy server, and a limit alone holds little back. */
const RESPONSE = { queuedMs: 10, backOff: 0.5, leastShare: 1 / 16, restMs: 40 };
/** A page that waits for the writers comes back each second, so a longer gap means that the scan has ended. */
const SCAN_GAP_MS = 2_000;

export class AuditThrottle {
  private readonly throttle: Throttle;
  private pagesInHand = 0;
  private lastPageAt = -Infinity;

  constructor(
    private readonly settings: Pick<Settings, 'concurrency' | 'maxAuditDelay'>,
    metrics: Metrics,
  ) {
    const throttle = new Throttle({ concurrency: settings.concurrency, ...RESPONSE });
    this.throttle = throttle;
    metrics.gauge({
      name: 'bylaw_audit_concurrency',
      help: 'How many objects may be read at once for recent requests. It falls while the API server is busy.',
      collect() {
        this.set(throttle.limit);
      },
    });
  }

  /** An old request is not held back, so that the queue stops growing on a server that is always busy. */
  read<T>(kindOfCall: string, ageMs: number, call: () => Promise<T>): Promise<T> {
    const isScanning = this.pagesInHand > 0 || performance.now() - this.lastPageAt < SCAN_GAP_MS;
    if (isScanning || ageMs >= this.settings.maxAuditDelay) return call();
    return this.throttle.run(() => this.throttle.timed(kindOfCall, call()));
  }

  /** No audit is held back meanwhile, since it is the scan that makes the server busy, and audits go before it. */
  async whileScanning(handlePage: () => Promise<void>): Promise<void> {
    this.pagesInHand++;
    try {
      await handlePage();
    } finally {
      this.pagesInHand--;
      this.lastPageAt = performance.now();
    }
  }
}
