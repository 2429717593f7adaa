import { VIOLATION_EVENTS, type NoticeEvent, type ViolationEvent } from '@bylaw/api';
import { apiOutage, isApiError, sharedCluster, type ApiClient } from '@bylaw/cluster';
import {
  consume,
  PermanentError,
  ScanProgress,
  sharedBroker,
  sharedKeyStore,
  sharedLossAlarm,
  type Handling,
  type Outage,
} from '@bylaw/messaging';
import { sharedPolicies, type Policies } from '@bylaw/policies';
import { sharedTakeover } from '@bylaw/webhooks';
import type { ServiceContext } from '@bylaw/runtime';
import { Catalog } from './catalog.ts';
import { DenialRecorder } from './denials.ts';
import { EventRecorder } from './event-recorder.ts';
import { FacetFinder } from './facet-finder.ts';
import { Leases } from './leases.ts';
import { scanThrottle, timedStore } from './scan-throttle.ts';
import { publishExcepted } from './transitions/excepted.ts';
import { followRecords } from './transitions/record-follower.ts';
import { TransitionStream } from './transitions/stream.ts';
import { remove, withdraw } from './withdraw.ts';
import { writeResults } from './write-results.ts';
import type { Writer } from './writer.ts';
import { writerMetrics } from './metrics.ts';

export type { RecordStore } from './records.ts';

export interface WriterParts extends Pick<Writer, 'store' | 'discovery' | 'takeover' | 'stream'> {
  readonly policies: Policies;
  readonly outage?: Outage;
}

export async function start(context: ServiceContext): Promise<void> {
  const [cluster, policies, takeover] = await Promise.all([
    context.share(sharedCluster),
    context.share(sharedPolicies),
    context.share(sharedTakeover),
  ]);
  const { api: store, discovery } = cluster;
  const stream = await openStream(context, store);
  await writeRecords(context, { store, discovery, policies, takeover, stream, outage: apiOutage(cluster) });
}

async function openStream(context: ServiceContext, api: ApiClient): Promise<TransitionStream | undefined> {
  const { settings, metrics, log, share } = context;
  if (!settings.history && !settings.transitions) return undefined;
  const keys = await share(sharedKeyStore);
  const stream = new TransitionStream(settings.clusterName, { broker: share(sharedBroker), keys, metrics });
  await followRecords(context, { api, keys, stream, log });
  return stream;
}

/** Turns `violation.events` into records, in whatever store it is handed. */
export async function writeRecords(context: ServiceContext, given: WriterParts): Promise<void> {
  const { settings } = context;
  const throttle = scanThrottle(settings.concurrency);
  const parts = { ...given, store: timedStore(given.store, throttle) };
  const keys = await context.share(sharedKeyStore);
  const alarm = context.share(sharedLossAlarm);
  const metrics = writerMetrics(context.metrics, throttle);
  const writer: Writer = {
    ...parts,
    settings,
    alarm,
    metrics,
    catalog: new Catalog(parts.policies, parts.store),
    facets: new FacetFinder({ ...parts, settings }),
    leases: new Leases({ keys, alarm }),
    events: new EventRecorder({ ...parts, settings, metrics }),
  };
  const denials = new DenialRecorder(writer);

  const tell = async (event: NoticeEvent, { log }: Handling): Promise<void> => {
    if (writer.stream)
      await publishExcepted(writer, event, await writer.catalog.resolve(event.sets, event.resource));
    await writer.events.record(event.sets, { ...event, count: 1 }, log);
  };
  const write = async (event: ViolationEvent, handling: Handling): Promise<void> => {
    switch (event.type) {
      case 'results':
        return writeResults(writer, event, handling);
      case 'notice':
        return tell(event, handling);
      case 'denial':
        return denials.record(event, handling);
      case 'withdrawal':
        return event.unlabelledDenial ? denials.label(event.resource) : withdraw(writer, event);
      case 'removal':
        return remove(writer, event);
    }
  };
  const handle = async (event: ViolationEvent, handling: Handling): Promise<void> => {
    const ticket = 'ticket' in event ? event.ticket : undefined;
    try {
      await (isFromScan(event) ? throttle.run(() => write(event, handling)) : write(event, handling));
    } catch (thrown) {
      const hopeless = isApiError(thrown, 'invalid');
      if (ticket && (hopeless || handling.isLastAttempt)) await ScanProgress.settle(keys, ticket, 'failed');
      throw hopeless ? new PermanentError(thrown.message, { cause: thrown }) : thrown;
    }
    if (ticket) await ScanProgress.settle(keys, ticket, 'written');
  };
  consume(context, VIOLATION_EVENTS, handle, { outage: parts.outage });
}

function isFromScan(event: ViolationEvent): boolean {
  if (event.type === 'results') return event.source === 'scan';
  return event.type === 'withdrawal' || event.type === 'removal';
}
