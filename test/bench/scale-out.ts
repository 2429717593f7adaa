import { issueToken, NAMESPACE, writeKubeconfig } from '@bylaw/local-stack';
import { startRelay, startStack, waitFor, type Stack } from '../harness/index.ts';
import { secondsOf, type Figures } from './measure.ts';
import { createPods } from './pipeline.ts';
import { policies } from './workload.ts';

type Worker = 'audit-worker' | 'violation-writer';

const API_DELAY_MS = 20;
const BACKLOG = 3000;
const MESSAGES_PER_REPLICA = 250;

/** How much faster four workers drain a backlog than one, when each waits on a distant API server. */
export async function benchScaleOut(): Promise<Figures> {
  const stack = await startStack({ services: ['controller', 'admission'] });
  const relay = await startRelay(stack.plane.endpoint.url, API_DELAY_MS);
  try {
    await stack.kube.applyPolicy(policies('classic', { enforce: false }));
    await createPods(stack, await stack.kube.namespace('backlog'), BACKLOG);
    const audits = await speedUp(stack, 'audit-worker', relay.url);
    await waitFor('the audits', async () => (await handled(stack, 'audit-worker')) >= BACKLOG, {
      timeoutMs: 120_000,
    });
    return {
      'four audit-workers over one': audits,
      'four writers over one': await speedUp(stack, 'violation-writer', relay.url),
    };
  } finally {
    await stack.stop();
    relay.close();
  }
}

async function speedUp(stack: Stack, worker: Worker, url: string) {
  const { cluster, endpoint, folder } = stack.plane;
  const token = await issueToken(cluster, NAMESPACE, `bylaw-${worker}`);
  const KUBECONFIG = writeKubeconfig(`${folder}/distant-${worker}`, { ...endpoint, url }, token);
  const addReplica = () => stack.fleet.add(worker, { settings: { KUBECONFIG, BYLAW_CONCURRENCY: '1' } });
  const drainRate = async (replicas: number) => {
    const goal = (await handled(stack, worker)) + replicas * MESSAGES_PER_REPLICA;
    if (goal > BACKLOG) throw new Error('the backlog ran out while the workers started');
    const drained = () => waitFor(worker, async () => (await handled(stack, worker)) >= goal);
    const before = await handled(stack, worker);
    const seconds = await secondsOf(drained);
    return ((await handled(stack, worker)) - before) / seconds;
  };
  await addReplica();
  const one = await drainRate(1);
  await Promise.all([addReplica(), addReplica(), addReplica()]);
  return (await drainRate(4)) / one;
}

function handled(stack: Stack, worker: Worker) {
  return stack.metric(worker, 'bylaw_messages_total', { outcome: 'done' });
}
