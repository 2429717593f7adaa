import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ApiProxy } from '../faults/api-proxy.ts';
import { startStack, type Stack } from '../harness/index.ts';
import { classic, object } from './tenancy.fixture.ts';

const BUSY_SERVER_MS = 200;

let stack: Stack;
let proxy: ApiProxy;
beforeAll(async () => {
  stack = await startStack({ services: ['controller', 'admission', 'violation-writer'] });
  proxy = new ApiProxy(stack.plane.endpoint);
  await proxy.listen();
  const validate = { failureAction: 'Audit', pattern: { data: { team: '?*' } } };
  const policy = classic('team', { validate });
  const spec = { ...policy.spec, background: false };
  await stack.kube.applyPolicy({ ...policy, kind: 'ClusterPolicy', spec });
});
afterAll(async () => {
  await stack?.stop();
  proxy?.close();
});

test('on a busy API server audited objects are read one at a time, and each still gets its report', async () => {
  const { kube } = stack;
  await proxy.startBehind(stack, 'audit-worker');

  const namespace = await kube.namespace();
  let created = 0;
  const reportEight = async () => {
    const names = Array.from({ length: 8 }, () => `trigger-${created++}`);
    await Promise.all(names.map((name) => kube.apply(object('ConfigMap', name, {}), { namespace })));
    const failing = async () =>
      (await kube.list('PolicyReport', namespace)).filter(({ summary }) => summary.fail === 1);
    await expect.poll(failing).toHaveLength(created);
  };
  // Each round meets a quick server and then a slow one, and tells how many reads began before the first ended.
  const round = async () => {
    proxy.interfere = undefined;
    await reportEight();
    proxy.interfere = () => sleep(BUSY_SERVER_MS, undefined);
    await reportEight();
    let [begun, hasEnded] = [0, false];
    proxy.interfere = async ({ url }) => {
      if (!url.includes('/configmaps/trigger-')) return;
      if (!hasEnded) begun++;
      await sleep(BUSY_SERVER_MS);
      hasEnded = true;
    };
    await reportEight();
    return { begun, limit: await stack.metric('audit-worker', 'bylaw_audit_concurrency') };
  };
  await expect.poll(round).toEqual({ begun: 1, limit: 1 });
});
