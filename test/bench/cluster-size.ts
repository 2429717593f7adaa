import { setTimeout as sleep } from 'node:timers/promises';
import type { ServiceName } from '@bylaw/runtime';
import { AS_IN_A_POD, MAIN_JOB, startStack, type Stack } from '../harness/index.ts';
import { medianOfThree, peakMegabytes, percentile, secondsOf, type Figures } from './measure.ts';
import { createPods, isRight, scan, secondsToReport } from './pipeline.ts';
import { policies, POLICY_COUNT } from './workload.ts';

const POLICIES = 200;
/** The first is Pod, so each Pod is judged by the benchmark's checks once. */
const KINDS = ['Pod', 'Service', 'Ingress', 'NetworkPolicy', 'PersistentVolumeClaim', 'PodDisruptionBudget'];
/** Admission leaves this namespace out, so its Pods have no report until the scan. */
const NAMESPACE = 'kube-system';
const MORE_WORKERS: ServiceName[] = ['audit-worker', 'audit-worker', 'audit-worker'];
const LIVE_EVERY_MS = 5_000;
/** The API server's cache of 100,000 Pods and their reports does not fit on one machine of 24 GB. */
const API_SERVER_FLAGS = ['--watch-cache=false'];

/** A scan of many Pods under 200 policies, on four audit-workers, against one of a tenth as many. */
export async function benchClusterSize(count: number): Promise<Figures> {
  const small = await medianOfThree(() => scanOf(count / 10));
  const large = await scanOf(count);
  return {
    'time per Pod, over that at a tenth': large['time per Pod (ms)'] / small['time per Pod (ms)'],
    'time per Pod at a tenth (ms)': small['time per Pod (ms)'],
    ...large,
  };
}

async function scanOf(count: number): Promise<Figures> {
  const stack = await startStack({
    services: [...MAIN_JOB, ...MORE_WORKERS],
    apiServerFlags: API_SERVER_FLAGS,
    settings: AS_IN_A_POD,
  });
  try {
    await stack.kube.applyPolicy(manyPolicies());
    await scan(stack);
    await createPods(stack, NAMESPACE, count);

    let isScanning = true;
    const [seconds, waits] = await Promise.all([
      secondsOf(() => scan(stack)).finally(() => (isScanning = false)),
      liveWaits(stack, () => isScanning),
    ]);
    const peakOf = (name: ServiceName) =>
      Math.max(
        ...stack.fleet.replicas
          .filter(({ service }) => service === name)
          .map(({ process }) => peakMegabytes(process.pid)),
      );
    return {
      'time per Pod (ms)': (seconds * 1000) / count,
      'largest audit-worker (MB)': peakOf('audit-worker'),
      'largest violation-writer (MB)': peakOf('violation-writer'),
      'live Pod to its report, median (s)': percentile(waits, 0.5),
      'live Pod to its report, longest (s)': Math.max(...waits),
      'reports missing or wrong': count - (await rightReports(stack)),
    };
  } finally {
    await stack.stop();
  }
}

function manyPolicies() {
  const copies = Array.from({ length: Math.ceil(POLICIES / POLICY_COUNT) }, (_, copy) => {
    const kind = KINDS[copy && 1 + (copy % (KINDS.length - 1))];
    return policies('classic', { enforce: false, background: true, suffix: `-${copy}`, kind });
  });
  return copies.flat().slice(0, POLICIES);
}

/** For each new Pod, the time from the request to create it until its report is read. */
async function liveWaits({ kube }: Stack, goesOn: () => boolean) {
  const waits: number[] = [];
  while (goesOn()) {
    waits.push(await secondsToReport(kube, waits.length));
    await sleep(LIVE_EVERY_MS);
  }
  return waits;
}

async function rightReports({ kube }: Stack) {
  let right = 0;
  for await (const { items } of kube.api.pages({
    ...(await kube.typeOf('PolicyReport')),
    namespace: NAMESPACE,
  }))
    right += items.filter(isRight).length;
  return right;
}
