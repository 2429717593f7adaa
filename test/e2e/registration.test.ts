import { expect, onTestFinished, test } from 'vitest';
import { ApiProxy } from '../faults/api-proxy.ts';
import { startStack } from '../harness/index.ts';

test('a mutation is in force without waiting for the validating configuration to be written', async () => {
  const stack = await startStack({ services: [] });
  onTestFinished(() => stack.stop());
  const { kube, plane, fleet } = stack;
  const proxy = new ApiProxy(plane.endpoint);
  await proxy.listen();
  onTestFinished(() => proxy.close());
  await Promise.all([proxy.startBehind(stack, 'controller'), fleet.add('admission')]);
  await expect.poll(() => kube.get('ValidatingWebhookConfiguration', 'bylaw-validating')).toBeDefined();

  let release;
  const released = new Promise((resolve) => (release = resolve));
  let isHeld = false;
  proxy.interfere = async ({ method, url }) => {
    if (method !== 'PUT' || !url.includes('/validatingwebhookconfigurations/')) return undefined;
    isHeld = true;
    await released;
  };
  const match = { any: [{ resources: { kinds: ['ConfigMap'] } }] };
  const rules = [
    { name: 'add', match, mutate: { patchStrategicMerge: { data: { team: 'shop' } } } },
    { name: 'check', match, validate: { failureAction: 'Enforce', pattern: { data: { team: '?*' } } } },
  ];
  await kube.apply({
    apiVersion: 'kyverno.io/v1',
    kind: 'ClusterPolicy',
    metadata: { name: 'team' },
    spec: { rules },
  });

  const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } };
  const created = async () => (await kube.apply(configMap, { namespace: 'default', dryRun: true })).data;
  await expect.poll(created).toEqual({ team: 'shop' });
  expect(isHeld).toBe(true);
  release();
});
