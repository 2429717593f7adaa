import type { Throttle } from '@bylaw/cluster';
import type { Metrics } from '@bylaw/runtime';

export interface WriterMetrics {
  readonly dedupeHit: () => void;
  readonly drop: (what: 'denial' | 'event', reason: 'capped' | 'failed') => void;
}

export function writerMetrics(metrics: Metrics, throttle: Throttle): WriterMetrics {
  metrics.gauge({
    name: 'bylaw_scan_concurrency',
    help: "How many of a scan's results may be written at once. It falls while the API server is slower than usual.",
    collect() {
      this.set(throttle.limit);
    },
  });
  const hits = metrics.counter({
    name: 'bylaw_dedupe_hits_total',
    help: 'Messages that were stale or said nothing new, and so cost no call to the API server.',
  });
  const dropped = metrics.counter({
    name: 'bylaw_records_dropped_total',
    help: 'Denials and Events that were not written, because they were past their cap or the write failed.',
    labelNames: ['record', 'reason'],
  });
  return { dedupeHit: () => hits.inc(), drop: (record, reason) => dropped.inc({ record, reason }) };
}
