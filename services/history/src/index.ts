import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { pause, sharedCluster, WELL_KNOWN } from '@bylaw/cluster';
import { sharedBroker, sharedKeyStore } from '@bylaw/messaging';
import { sharedPolicies } from '@bylaw/policies';
import type { ServiceContext } from '@bylaw/runtime';
import { createApp } from './api/app.ts';
import { kubernetesCallers } from './api/callers.ts';
import { consumeTransitions } from './consume.ts';
import { DatabaseOutage } from './database/database.ts';
import { openDatabase } from './database/open.ts';
import { keepInStep } from './keep-in-step.ts';
import { startNotifying } from './notifications/start.ts';
import type { ClusterState } from './policies/catalog.ts';
import { noteStandingUses } from './policies/exceptions.ts';
import { RepairSchedule } from './repair-schedule.ts';
import { repeatedly } from './repeatedly.ts';
import { forgetBefore } from './store/retention.ts';
import { openStore, type Store } from './store/store.ts';

const HOUR_MS = 3_600_000;
const TIDY_MS = 10 * 60_000;
const RECONNECT_MS = 2_000;

export async function start(context: ServiceContext): Promise<void> {
  const { settings, log, share, onStop } = context;
  const [store, cluster, policies, keys] = await Promise.all([
    connect(context),
    share(sharedCluster),
    share(sharedPolicies),
    share(sharedKeyStore),
  ]);
  const { api } = cluster;
  const broker = share(sharedBroker);
  const namespaces = cluster.watch(WELL_KNOWN.namespaces, { metadataOnly: true });
  await namespaces.synced;
  const state: ClusterState = { ...settings, policies, namespaces: () => namespaces.list() };

  const { onStored } = await startNotifying(context, { store, cluster, state });
  const schedule = new RepairSchedule();
  const { flush } = consumeTransitions(context, store, { onStored, schedule });
  keepInStep(context, { store, api, broker, keys, onStored, schedule, flush });
  repeatedly(context, 'find the exceptions in use', HOUR_MS, () =>
    noteStandingUses(store, api, policies.current),
  );
  repeatedly(context, 'delete old history', TIDY_MS, async (signal) => {
    if (settings.historyRetention > 0)
      await forgetBefore(store, Date.now() - settings.historyRetention, signal);
    await store.database.maintain();
  });

  const identify = kubernetesCallers(api, () =>
    namespaces.list().flatMap(({ metadata }) => metadata?.name ?? []),
  );
  // The build puts the console beside this module.
  const consoleFolder = fileURLToPath(new URL('console', import.meta.url));
  const app = createApp({ store, state, broker, keys, identify, log, consoleFolder });
  const server = app.listen(settings.historyPort, settings.listenAddress);
  await once(server, 'listening');
  onStop(() => server.close().closeAllConnections());
}

/** Waits for a database that is out of reach. One that cannot be used is a failure to start. */
async function connect({ settings, log, onStop, stopping }: ServiceContext): Promise<Store> {
  const database = await openDatabase(settings);
  onStop(() => database.close());
  for (let attempt = 0; ; attempt++) {
    try {
      return await openStore(database, settings.clusterName);
    } catch (error) {
      if (!(error instanceof DatabaseOutage) || stopping.aborted) throw error;
      if (attempt % 30 === 0) log.warn({ cause: error.message }, 'waiting for the database');
      await pause(RECONNECT_MS, stopping);
    }
  }
}
