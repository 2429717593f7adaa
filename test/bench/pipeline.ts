import { startStack, waitFor, type Stack } from '../harness/index.ts';
import { cpuMs, fromClients, peakMegabytes, secondsOf, type Figures } from './measure.ts';
import { isAtFault, pod, policies, POLICY_COUNT } from './workload.ts';

const CLIENTS = 16;
const PATIENCE = { timeoutMs: 1_800_000 };

export async function createPods({ kube }: Stack, namespace: string, count: number) {
  const pods = await kube.typeOf('Pod');
  let next = 0;
  await fromClients(
    CLIENTS,
    async () => next < count && Boolean(await kube.api.create(pods, pod(next++, namespace))),
  );
}

export async function scan(stack: Stack) {
  const { code, stderr } = await stack.bylaw('scan', '--wait');
  if (code !== 0) throw new Error(stderr);
}

/** From the first Pod of a rollout to the last report, against the same rollout with no policy. */
export function benchBurst(count: number, settings = {}) {
  return withBarePods({ count, settings }, async (stack, _, bareSeconds) => {
    await stack.kube.applyPolicy(policies('classic', { enforce: false }));
    const namespace = await stack.kube.namespace('burst');
    let createSeconds = 0;
    const rollOut = async () => (createSeconds = await secondsOf(() => createPods(stack, namespace, count)));
    const figures = await untilReported(stack, { namespace, count, bareSeconds, ownWrites: count }, rollOut);
    return { 'time to create the Pods, over bare creates': createSeconds / bareSeconds, ...figures };
  });
}

/** From the first policy to the last report on Pods that were already there, against creating them. */
export function benchScan(count: number) {
  return withBarePods({ count }, async (stack, namespace, bareSeconds) => {
    const install = () => stack.kube.apply(policies('classic', { enforce: false, background: true }));
    const [figures, liveSeconds] = await Promise.all([
      untilReported(stack, { namespace, count, bareSeconds, ownWrites: POLICY_COUNT }, install),
      liveAuditSeconds(stack, namespace, count),
    ]);
    const writes = () => stack.metric('violation-writer', 'bylaw_api_writes_total');
    await scan(stack);
    const before = await writes();
    await scan(stack);
    return {
      ...figures,
      'a live audit meanwhile (s)': liveSeconds,
      'writes in another scan': (await writes()) - before,
      'storing the reports alone, over bare creates': (await copyReports(stack, namespace)) / bareSeconds,
    };
  });
}

/** The seconds that it takes to store copies of a namespace's reports, without their owners, while the services are idle. */
async function copyReports({ kube }: Stack, from: string) {
  const type = await kube.typeOf('PolicyReport');
  const namespace = await kube.namespace('copies');
  const copies = (await kube.api.list({ ...type, namespace: from })).map((report) => ({
    ...report,
    metadata: { namespace, name: report.metadata.name },
  }));
  const createNext = async () =>
    copies.length > 0 && Boolean(await kube.api.create(type, copies.pop(), { metadataOnly: true }));
  return secondsOf(() => fromClients(CLIENTS, createNext));
}

/** How long a new Pod waits for its report, once a scan of others is well under way. */
async function liveAuditSeconds({ kube }: Stack, scanned: string, count: number) {
  const reports = { ...(await kube.typeOf('PolicyReport')), namespace: scanned };
  const isUnderWay = async () =>
    (await kube.api.listPage(reports, { limit: 1 })).remainingItemCount > count / 4;
  await waitFor('the scan', isUnderWay, PATIENCE);
  return secondsToReport(kube, 1);
}

/** Creates a Pod, and waits for its report. */
export function secondsToReport(kube: Stack['kube'], index: number) {
  return secondsOf(async () => {
    const { uid } = (await kube.apply(pod(index))).metadata;
    await waitFor('the live audit', () => kube.get('PolicyReport', uid, 'default'));
  });
}

async function withBarePods(
  { count, settings = {} }: { count: number; settings?: Record<string, string> },
  bench: (stack: Stack, namespace: string, seconds: number) => Promise<Figures>,
) {
  const stack = await startStack({ settings });
  try {
    const namespace = await stack.kube.namespace('bare');
    return await bench(stack, namespace, await secondsOf(() => createPods(stack, namespace, count)));
  } finally {
    await stack.stop();
  }
}

interface Run {
  namespace: string;
  count: number;
  bareSeconds: number;
  ownWrites: number;
}

async function untilReported(stack: Stack, run: Run, cause: () => Promise<unknown>): Promise<Figures> {
  const { kube, fleet } = stack;
  const { namespace, count } = run;
  const reports = { ...(await kube.typeOf('PolicyReport')), namespace };
  const totalCpuMs = () => fleet.replicas.reduce((sum, { process }) => sum + cpuMs(process.pid), 0);
  const [revisionBefore, cpuBefore, start] = [await revision(stack), totalCpuMs(), performance.now()];

  await cause();
  let finished = start;
  await waitFor(
    'a whole report on every Pod',
    async () => {
      const { remainingItemCount = 0 } = await kube.api.listPage(reports, { limit: 1 });
      finished = performance.now();
      return remainingItemCount + 1 === count && (await kube.api.list(reports)).every(isRight);
    },
    PATIENCE,
  );

  const seconds = (finished - start) / 1000;
  const memoryOfEach = fleet.replicas.map(({ service, process }) => [
    `${service} peak memory (MB)`,
    peakMegabytes(process.pid),
  ]);
  return {
    'time until reported, over bare creates': seconds / run.bareSeconds,
    'time per Pod (ms)': (seconds * 1000) / count,
    'etcd writes per Pod': ((await revision(stack)) - revisionBefore - run.ownWrites) / count,
    'CPU per Pod, all services (ms)': (totalCpuMs() - cpuBefore) / count,
    ...Object.fromEntries(memoryOfEach),
    'peak memory, summed (MB)': memoryOfEach.reduce((sum, [, megabytes]) => sum + megabytes, 0),
  };
}

export function isRight({ scope, summary }) {
  const failures = isAtFault(Number(scope.name.replace('shop-', ''))) ? 1 : 0;
  return summary.fail === failures && summary.pass === POLICY_COUNT - failures;
}

/** Every write to etcd raises the resource version of the next by one. */
export async function revision({ kube }: Stack) {
  const metadata = { name: 'revision', namespace: 'default' };
  const marker = await kube.apply({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata,
    data: { at: `${Date.now()}` },
  });
  return Number(marker.metadata.resourceVersion);
}
