import { HISTORY_QUEUE, resourceKindsWithRole, type KubeObject } from '@bylaw/api';
import type { ApiClient } from '@bylaw/cluster';
import { readMilestones, type Broker, type KeyStore } from '@bylaw/messaging';
import { resourceTypeOf } from '@bylaw/policies';
import { DENIAL_LABEL } from '@bylaw/reports';
import type { ServiceContext } from '@bylaw/runtime';
import type { RepairSchedule } from './repair-schedule.ts';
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
  readonly schedule: RepairSchedule;
  /** Stores the transitions that the consumer holds, so that a repair does not overtake them. */
  readonly flush: () => Promise<void>;
}

/** Repairs history at the start, after each gap, and now and then. */
export function keepInStep(
  context: ServiceContext,
  { store, api, broker, keys, onStored, schedule, flush }: Parts,
): void {
  const { settings, metrics, log } = context;
  const repairs = metrics.counter({
    name: 'bylaw_history_repairs_total',
    help: 'Transitions that history found by comparing itself with the cluster.',
  });
  let knownGap: string | undefined;
  const hasBacklog = async (): Promise<boolean> =>
    (await broker.depths().catch(() => [])).some(
      ({ queue, messages }) => queue === HISTORY_QUEUE && messages > 0,
    );

  repeatedly(context, 'compare history with the cluster', CHECK_MS, async (signal) => {
    const gap = (await readMilestones(keys))['stream-gap'];
    if (gap !== knownGap) schedule.noteGap();
    knownGap = gap;
    const { overdueMs } = schedule;
    if (overdueMs < 0 || (overdueMs < BACKLOG_PATIENCE_MS && (await hasBacklog()))) return;
    schedule.repairAfter(settings.historyRepairInterval || Infinity);
    try {
      const count = await repair(store, () => violationsIn(api, signal, flush), onStored);
      repairs.inc(count);
      if (count > 0) log.info({ transitions: count }, 'repaired history');
    } catch (thrown) {
      schedule.repairSoon();
      throw thrown;
    }
  });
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
