import { HISTORY_QUEUE, resourceKindsWithRole, type KubeObject, type Transition } from '@bylaw/api';
import type { ApiClient } from '@bylaw/cluster';
import { readMilestones, type Broker, type KeyStore } from '@bylaw/messaging';
import { resourceTypeOf } from '@bylaw/policies';
import { DENIAL_LABEL } from '@bylaw/reports';
import type { ServiceContext } from '@bylaw/runtime';
import { repeatedly } from './repeatedly.ts';
import type { OnStored } from './store/ingest.ts';
import { repair } from './store/repair.ts';
import type { Store } from './store/store.ts';

const CHECK_MS = 2_000;
/** The queue knows when things happened, and a repair does not, so a backlog gets this long to go first. */
const BACKLOG_PATIENCE_MS = 5 * 60_000;

interface Parts {
  readonly store: Store;
  readonly api: ApiClient;
  readonly broker: Broker;
  readonly keys: KeyStore;
  readonly onStored: OnStored;
}

/** What the consumer tells, so that a repair follows where one may be needed. */
export interface Watchfulness {
  /** The database failed, during which the queue may overflow. */
  readonly onOutage: () => void;
  readonly onCommitted: (transitions: readonly Transition[]) => void;
  /** Takes a way to store the transitions that the consumer holds, so that a repair does not overtake them. */
  readonly beforeRepair: (flush: () => Promise<void>) => void;
}

/** Repairs history at the start, after each gap, and now and then. */
export function keepInStep(
  context: ServiceContext,
  { store, api, broker, keys, onStored }: Parts,
): Watchfulness {
  const { settings, metrics, log } = context;
  const repairs = metrics.counter({
    name: 'bylaw_history_repairs_total',
    help: 'Transitions that history found by comparing itself with the cluster.',
  });
  let dueAt = Date.now();
  let knownGap: string | undefined;
  let gapAt = dueAt;
  let flush = (): Promise<void> => Promise.resolve();
  const repairSoon = (): void => void (dueAt = Math.min(dueAt, Date.now()));
  const reportGap = (): void => {
    gapAt = Date.now();
    repairSoon();
  };
  const hasBacklog = async (): Promise<boolean> =>
    (await broker.depths().catch(() => [])).some(
      ({ queue, messages }) => queue === HISTORY_QUEUE && messages > 0,
    );

  repeatedly(context, 'compare history with the cluster', CHECK_MS, async (signal) => {
    const gap = (await readMilestones(keys))['stream-gap'];
    if (gap !== knownGap) reportGap();
    knownGap = gap;
    const overdueMs = Date.now() - dueAt;
    if (overdueMs < 0 || (overdueMs < BACKLOG_PATIENCE_MS && (await hasBacklog()))) return;
    dueAt = Date.now() + (settings.historyRepairInterval || Infinity);
    try {
      const count = await repair(store, () => violationsIn(api, signal, flush), onStored);
      repairs.inc(count);
      if (count > 0) log.info({ transitions: count }, 'repaired history');
    } catch (thrown) {
      repairSoon();
      throw thrown;
    }
  });
  // A message from before a gap can be stored after the repair, and open a violation whose end was lost in the gap.
  const onCommitted = (transitions: readonly Transition[]): void => {
    if (transitions.some(({ time, data }) => data.violation && Date.parse(time) < gapAt)) repairSoon();
  };
  return { onOutage: reportGap, onCommitted, beforeRepair: (given) => void (flush = given) };
}

async function* violationsIn(
  api: ApiClient,
  signal: AbortSignal,
  afterReading: () => Promise<void>,
): AsyncGenerator<KubeObject[]> {
  for (const kind of resourceKindsWithRole('violation')) {
    for await (const { items } of api.pages(resourceTypeOf(kind), {
      labelSelector: `!${DENIAL_LABEL}`,
      signal,
    })) {
      await afterReading();
      yield items;
    }
  }
}
