import { CLEANUP_REQUESTS, joinApiVersion, resourceKindOf } from '@bylaw/api';
import { isApiError, pause } from '@bylaw/cluster';
import type { Policy, Schedule } from '@bylaw/engine';
import { valueAt } from '@bylaw/formats';
import { sharedBroker } from '@bylaw/messaging';
import { resourceTypeOf } from '@bylaw/policies';
import { reconcile } from '../leading/reconcile.ts';
import type { Term } from '../leading/term.ts';

const TICK_MS = 1_000;
/** A kind that was just granted is searched once admission sees it, so that no object falls between the two. */
const REGISTRATION_MS = 2_000;

/** Queues a run of each deleting policy when it is due. Runs that were missed while nobody led become one. */
export function scheduleCleanups(term: Term): Promise<void> {
  const { context, policies, takeover } = term;
  const broker = context.share(sharedBroker);
  const dueTimes = new WeakMap<Policy, number>();

  const runIfDue = async (policy: Policy, schedule: Schedule): Promise<void> => {
    const due = dueTimes.get(policy) ?? schedule.next(lastRunOf(term, policy));
    dueTimes.set(policy, due);
    const now = Date.now();
    if (now < due) return;
    await broker.publish(CLEANUP_REQUESTS, { type: 'run', policy: policy.reference });
    dueTimes.set(policy, schedule.next(now));
    await recordRun(term, policy, now);
  };
  return reconcile(term, { subject: 'cleanup schedules', sources: [], resyncMs: TICK_MS }, async () => {
    if (takeover.kyvernoIsPresent) return;
    const runs = policies.current.rules.flatMap(({ work, policy }) =>
      work?.type === 'delete' && policy.problems.length === 0 ? [runIfDue(policy, work.schedule)] : [],
    );
    for (const run of await Promise.allSettled(runs)) if (run.status === 'rejected') throw run.reason;
  });
}

function lastRunOf({ policies }: Term, { reference, source }: Policy): number {
  const last =
    valueAt(policies.stored(reference), 'status', 'lastExecutionTime') ?? source.metadata?.creationTimestamp;
  return (typeof last === 'string' && Date.parse(last)) || Date.now();
}

async function recordRun({ cluster, signal }: Term, { reference }: Policy, time: number): Promise<void> {
  const kind = resourceKindOf(reference);
  if (!kind) return;
  const address = {
    ...resourceTypeOf(kind),
    namespace: reference.namespace,
    name: reference.name,
    subresource: 'status',
  };
  const lastExecutionTime = new Date(time).toISOString().replace(/\.\d+/, '');
  await cluster.api.patch(address, { status: { lastExecutionTime } }, { signal }).catch((thrown: unknown) => {
    if (!isApiError(thrown, 'not-found')) throw thrown;
  });
}

/** Admission tells of new labels. A search finds those that it missed, or that have long to live. */
export async function scheduleTtlSearches(term: Term): Promise<void> {
  const { context, takeover, expiringKinds, signal } = term;
  const { ttlInterval } = context.settings;
  const broker = context.share(sharedBroker);
  if (ttlInterval === 0) return;
  const sources = [takeover, expiringKinds];
  await reconcile(term, { subject: 'TTL searches', sources, resyncMs: ttlInterval }, async () => {
    await pause(REGISTRATION_MS, signal);
    if (takeover.kyvernoIsPresent || signal.aborted) return;
    const pages = expiringKinds.current.map((type) => ({
      apiVersion: joinApiVersion(type),
      kind: type.kind,
    }));
    await Promise.all(pages.map((page) => broker.publish(CLEANUP_REQUESTS, { type: 'search', page })));
  });
}
