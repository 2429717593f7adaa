import type { Transition } from '@bylaw/api';
import { consume, PermanentError, type Outage } from '@bylaw/messaging';
import type { ServiceContext } from '@bylaw/runtime';
import sql from 'sql-template-tag';
import { Batches } from './batches.ts';
import { DatabaseOutage } from './database/database.ts';
import { HISTORY_MESSAGES, type HistoryMessage } from './messages.ts';
import { addDelivery } from './notifications/outbox.ts';
import type { RepairSchedule } from './repair-schedule.ts';
import { ingest, type OnStored } from './store/ingest.ts';
import type { Store } from './store/store.ts';

/** Also the most transitions in one transaction. */
const IN_HAND = 500;
/** A transaction costs about as much for one transition as for many, so those of a steady trickle are gathered. */
const GATHERING = { intervalMs: 1_000, enough: 100 };

export interface Intake {
  readonly onStored?: OnStored;
  readonly schedule?: RepairSchedule;
}

/**
 * Stores what the queue brings. Each message is acknowledged once its transaction is committed. `flush` stores those in
 * hand without waiting for more.
 */
export function consumeTransitions(
  context: ServiceContext,
  store: Store,
  { onStored, schedule }: Intake = {},
): { flush: () => Promise<void> } {
  const stored = context.metrics.counter({
    name: 'bylaw_history_transitions_total',
    help: 'Transitions from the queue, by outcome: stored, or repeated and so left out.',
    labelNames: ['outcome'],
  });
  const save = async (transitions: readonly Transition[]): Promise<void> => {
    const fresh = await ingest(store, transitions, onStored);
    schedule?.noteCommitted(fresh);
    stored.inc({ outcome: 'stored' }, fresh.length);
    stored.inc({ outcome: 'repeated' }, transitions.length - fresh.length);
  };
  const batches = new Batches(save, GATHERING, context.stopping);

  const handle = async (message: HistoryMessage): Promise<void> => {
    if (!message.specversion) return addDelivery(store.database, store.cluster, message.notification);
    if (message.data.cluster !== store.cluster) {
      throw new PermanentError(
        `the transition is of the cluster "${message.data.cluster}", but this service's BYLAW_CLUSTER_NAME is "${store.cluster}"`,
      );
    }
    await batches.add(message).catch((thrown: unknown) => {
      // One that the database refuses must not take its batch with it.
      if (!(thrown instanceof DatabaseOutage)) return save([message]);
      // The queue may overflow while the database is away.
      schedule?.noteGap();
      throw thrown;
    });
  };
  const isOutage = (error: unknown): boolean => error instanceof DatabaseOutage;
  const outage: Outage = {
    explains: isOutage,
    isTransient: isOutage,
    throttles: () => false,
    isOver: () =>
      store.database.query(sql`select 1`).then(
        () => true,
        () => false,
      ),
  };
  consume(context, HISTORY_MESSAGES, handle, { concurrency: IN_HAND, outage });
  return { flush: () => batches.flush() };
}
