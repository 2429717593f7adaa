import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { GENERATE_REQUESTS, referenceTo, VIOLATION_EVENTS } from '@bylaw/api';
import { WELL_KNOWN } from '@bylaw/cluster';
import { RabbitBroker } from '@bylaw/messaging';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ApiProxy } from '../faults/api-proxy.ts';
import { MAIN_JOB, startStack, waitFor, type Stack } from '../harness/index.ts';

// Every service loads this file as it starts, so that a test can restart them with a later clock.
const folder = mkdtempSync(join(tmpdir(), 'bylaw-clock-'));
const clock = join(folder, 'clock.cjs');
const AN_HOUR_LATER = `
  const { now } = Date;
  Date.now = () => now() + 3_600_000;
  Date = new Proxy(Date, { construct: (Real, args) => new Real(...(args.length ? args : [Real.now()])) });`;
let stack: Stack;
beforeAll(async () => {
  writeFileSync(clock, '');
  stack = await startStack({
    services: [...MAIN_JOB, 'generate-worker'],
    settings: {
      BYLAW_RETRY_DELAYS: '100ms,100ms,100ms',
      BYLAW_DELETION_LIMIT: '3',
      BYLAW_DELETION_SHARE_FROM: '2',
      NODE_OPTIONS: `--require ${clock}`,
    },
  });
});
afterAll(async () => {
  await stack?.stop();
  rmSync(folder, { recursive: true });
});

const configMap = (namespace, name, data = {}, labels = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name, labels },
  data,
});
const named = (namespace, name) => stack.kube.get('ConfigMap', name, namespace);
const generatedIn = async (namespace) =>
  (await stack.kube.list('ConfigMap', namespace, { labelSelector: 'generate.kyverno.io/policy-name' })).map(
    ({ metadata }) => metadata.name,
  );
const scan = async (namespace) =>
  expect(await stack.bylaw('scan', '--wait', '--namespace', namespace)).toMatchObject({ code: 0 });

/** Generates `for-NAME` for each ConfigMap named trigger-something. Policies are named after their namespace. */
function classic(namespace, { resources = {}, generate = {}, spec = {} } = {}) {
  const selected = { kinds: ['ConfigMap'], names: ['trigger*'], namespaces: [namespace], ...resources };
  const target = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    namespace,
    name: 'for-{{request.object.metadata.name}}',
  };
  const rule = {
    name: 'r',
    match: { any: [{ resources: selected }] },
    generate: { ...target, synchronize: true, data: { data: { a: '1' } }, ...generate },
  };
  return {
    apiVersion: 'kyverno.io/v1',
    kind: 'ClusterPolicy',
    metadata: { name: namespace },
    spec: { ...spec, rules: [rule] },
  };
}

function generating(namespace, { condition = 'true', prefix = 'for-', namespaced = false, spec = {} } = {}) {
  const resourceRules = [
    { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['configmaps'] },
  ];
  const metadata = `dyn({'name': '${prefix}' + string(object.metadata.name)})`;
  const object = `{'apiVersion': dyn('v1'), 'kind': dyn('ConfigMap'), 'metadata': ${metadata}}`;
  const isTrigger = `object.metadata.namespace == '${namespace}' && object.metadata.name.startsWith('trigger')`;
  return {
    apiVersion: 'policies.kyverno.io/v1',
    kind: namespaced ? 'NamespacedGeneratingPolicy' : 'GeneratingPolicy',
    metadata: { name: namespace, ...(namespaced && { namespace }) },
    spec: {
      evaluation: { synchronize: { enabled: true } },
      matchConstraints: { resourceRules },
      matchConditions: [{ name: 'c', expression: `${isTrigger} && (${condition})` }],
      generate: [{ expression: `generator.Apply(${namespaced ? '' : `'${namespace}', `}[${object}])` }],
      ...spec,
    },
  };
}

/** Waits until the controller has acted on a policy's generation, or on its deletion, and the worker has too. */
async function afterChangeTo({ metadata }, generation) {
  const recorded = async () => (await named('bylaw', 'bylaw-rule-ledger'))?.data?.[metadata.uid];
  await waitFor(
    'the controller to record the change',
    async () => JSON.parse((await recorded()) ?? '{}').policy?.generation === generation,
  );
  await scan(metadata.name);
}

describe.concurrent('nothing is deleted on a guess', () => {
  test.for(['oldObject != null && !has(oldObject.data)', "request.operation == 'UPDATE'"])(
    'under the match condition %s, a scan and an edit of the policy keep the targets',
    async (condition, { expect }) => {
      const { kube } = stack;
      const namespace = await kube.namespace();
      const webhookConfiguration = { matchConditions: [{ name: 'c', expression: condition }] };
      const cel = (spec) => generating(namespace, { condition, prefix: 'cel-', spec });
      await kube.applyPolicy([classic(namespace, { spec: { webhookConfiguration } }), cel({})]);
      await kube.apply([configMap(namespace, 'trigger'), configMap(namespace, 'trigger', { a: '1' })]);
      await expect.poll(() => generatedIn(namespace)).toEqual(['cel-trigger', 'for-trigger']);

      await afterChangeTo(
        await kube.applyPolicy(cel({ variables: [{ name: 'unused', expression: '1' }] })),
        2,
      );
      expect(await generatedIn(namespace)).toEqual(['cel-trigger', 'for-trigger']);
      // The classic policy's condition keeps the deletion from its webhook, so it takes a scan to notice.
      await kube.delete('ConfigMap', 'trigger', namespace);
      await scan(namespace);
      expect(await generatedIn(namespace)).toEqual([]);
    },
  );

  test('a trigger whose CRD stops serving its version, or any, keeps its target', async ({ expect }) => {
    const { kube } = stack;
    const namespace = await kube.namespace();
    const serve = async (...served) => {
      const schema = { openAPIV3Schema: { type: 'object' } };
      const versions = ['v1', 'v2'].map((name) => ({
        name,
        served: served.includes(name),
        storage: name === 'v1',
        schema,
      }));
      await kube.apply({
        apiVersion: 'apiextensions.k8s.io/v1',
        kind: 'CustomResourceDefinition',
        metadata: { name: 'teams.example.com' },
        spec: {
          group: 'example.com',
          scope: 'Namespaced',
          names: { kind: 'Team', plural: 'teams' },
          versions,
        },
      });
      const { discovery } = kube.plane.cluster;
      const discovered = () =>
        discovery.resources.filter(({ kind }) => kind === 'Team').map(({ version }) => version);
      await expect.poll(() => discovery.refresh().then(discovered)).toEqual(served);
    };
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'teams' } };
    await kube.apply([
      {
        ...rbac,
        kind: 'ClusterRole',
        rules: [{ apiGroups: ['example.com'], resources: ['teams'], verbs: ['get', 'list'] }],
      },
      {
        ...rbac,
        kind: 'ClusterRoleBinding',
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'teams' },
        subjects: [{ kind: 'ServiceAccount', namespace: 'bylaw', name: 'bylaw-generate-worker' }],
      },
    ]);
    await serve('v1');
    await kube.applyPolicy(classic(namespace, { resources: { kinds: ['example.com/v1/Team'] } }));
    await kube.apply({
      apiVersion: 'example.com/v1',
      kind: 'Team',
      metadata: { namespace, name: 'trigger' },
    });
    await expect.poll(() => generatedIn(namespace)).toEqual(['for-trigger']);
    for (const served of [['v2'], []]) {
      await serve(...served);
      await scan(namespace);
      expect(await generatedIn(namespace)).toEqual(['for-trigger']);
    }
  });

  test('a queued request has no effect unless the stored object bears it out', async ({ expect }) => {
    const { kube } = stack;
    const [namespace, other] = [await kube.namespace(), await kube.namespace()];
    const { apiVersion, kind, metadata } = await kube.applyPolicy(classic(namespace));
    const stored = await kube.apply(configMap(namespace, 'trigger'));
    const elsewhere = await kube.apply(configMap(other, 'trigger-elsewhere'));
    await expect.poll(() => generatedIn(namespace)).toEqual(['for-trigger']);
    const { uid } = (await named(namespace, 'for-trigger')).metadata;

    const broker = new RabbitBroker({ url: stack.rabbitmq.url, retryDelays: [100] });
    const queue = (operation, object, trigger = referenceTo(object)) =>
      broker.publish(GENERATE_REQUESTS, {
        type: 'trigger',
        policy: { apiVersion, kind, name: metadata.name, uid: metadata.uid, generation: 1 },
        ruleType: 'generate',
        cause: 'request',
        trigger,
        request: {
          uid: 'r',
          kind: { group: '', version: 'v1', kind: 'ConfigMap' },
          resource: { group: '', version: 'v1', resource: 'configmaps' },
          namespace,
          name: trigger.name,
          operation,
          userInfo: {},
          [operation === 'DELETE' ? 'oldObject' : 'object']: object,
        },
      });
    await queue('CREATE', configMap(namespace, 'trigger-never-stored'));
    await queue(
      'CREATE',
      { ...elsewhere, metadata: { ...elsewhere.metadata, namespace } },
      referenceTo(elsewhere),
    );
    await queue('DELETE', stored);
    await broker.close();
    await scan(namespace);
    expect(await generatedIn(namespace)).toEqual(['for-trigger']);
    expect((await named(namespace, 'for-trigger')).metadata.uid).toBe(uid);
  });
});

describe.concurrent('kind, namespace and name identify a policy', () => {
  test('a namespaced policy neither deletes nor takes over the objects of a cluster policy of its name', async ({
    expect,
  }) => {
    const { kube } = stack;
    const namespace = await kube.namespace();
    await kube.applyPolicy(generating(namespace));
    await kube.apply(configMap(namespace, 'trigger'));
    await expect.poll(() => generatedIn(namespace)).toEqual(['for-trigger']);
    const before = await named(namespace, 'for-trigger');

    const tenant = (options) => kube.applyPolicy(generating(namespace, { namespaced: true, ...options }));
    await afterChangeTo(await tenant({ condition: 'false' }), 1);
    const evaluation = { synchronize: { enabled: true }, generateExisting: { enabled: true } };
    const rival = await tenant({ spec: { evaluation } });
    await expect
      .poll(async () => (await stack.bylaw('queues')).stdout)
      .toContain(`the ConfigMap ${namespace}/for-trigger was generated by another policy`);
    await kube.delete('NamespacedGeneratingPolicy', namespace, namespace);
    await afterChangeTo(rival, undefined);
    expect(await named(namespace, 'for-trigger')).toEqual(before);
  });

  test('a namespaced policy adopts what Kyverno generated for it, which names no namespace', async ({
    expect,
  }) => {
    const { kube } = stack;
    const namespace = await kube.namespace();
    const { uid } = (await kube.apply(configMap(namespace, 'trigger'))).metadata;
    const facts = { name: 'trigger', version: 'v1', kind: 'ConfigMap', namespace, uid };
    const labels = Object.entries(facts).map(([key, value]) => [`generate.kyverno.io/trigger-${key}`, value]);
    labels.push(['generate.kyverno.io/policy-name', namespace]);
    await kube.apply(configMap(namespace, 'for-trigger', { stale: '' }, Object.fromEntries(labels)));
    await kube.applyPolicy(generating(namespace, { namespaced: true }));
    await expect.poll(() => named(namespace, 'for-trigger')).not.toHaveProperty('data');
    await kube.delete('NamespacedGeneratingPolicy', namespace, namespace);
    await expect.poll(() => generatedIn(namespace)).toEqual([]);
  });
});

describe.concurrent('what an operator sees', () => {
  const conditionsOf = async (kind, name) => {
    const { status } = await stack.kube.get(kind, name);
    return Object.fromEntries((status.conditionStatus ?? status).conditions.map((each) => [each.type, each]));
  };
  const held = async () => JSON.parse((await stack.bylaw('deletions', 'list', '-o', 'json')).stdout);
  const withTriggers = async (policy, names) => {
    const namespace = await stack.kube.namespace();
    await stack.kube.applyPolicy(policy(namespace));
    await stack.kube.apply(names.map((name) => configMap(namespace, `trigger-${name}`)));
    await waitFor(
      'a target for each trigger',
      async () => (await generatedIn(namespace)).length === names.length,
    );
    return namespace;
  };

  test("a change that would delete most of a policy's objects waits for approval, and a smaller one does not", async ({
    expect,
  }) => {
    const { kube } = stack;
    const namespace = await withTriggers(generating, ['a', 'b', 'c', 'd', 'e']);
    const keep = (letters) =>
      kube.applyPolicy(
        generating(namespace, { condition: `object.metadata.name.matches('-[${letters}]$')` }),
      );
    await keep('abcd');
    await expect.poll(() => generatedIn(namespace)).toHaveLength(4);

    const policy = `GeneratingPolicy/${namespace}`;
    const message = `deleting 3 of 4 objects waits for an operator: bylaw deletions approve ${policy}`;
    await afterChangeTo(await keep('a'), 3);
    expect(await generatedIn(namespace)).toHaveLength(4);
    await expect
      .poll(() => conditionsOf('GeneratingPolicy', namespace))
      .toMatchObject({ DeletionsHeld: { message } });
    await expect
      .poll(async () => (await kube.list('Event', 'default')).map((event) => event.message))
      .toContainEqual(expect.stringContaining(message));
    expect(await stack.metric('controller', 'bylaw_deletions_held', { policy })).toBe(3);

    expect((await stack.bylaw('deletions', 'approve', 'GeneratingPolicy/typo')).stderr).toContain(
      'No deletions of',
    );
    expect(await stack.bylaw('deletions', 'approve', policy)).toMatchObject({ code: 0, stderr: '' });
    await expect.poll(() => generatedIn(namespace)).toEqual(['for-trigger-a']);
    await expect.poll(() => conditionsOf('GeneratingPolicy', namespace)).not.toHaveProperty('DeletionsHeld');
  });

  test('the objects of a deleted policy wait too, past the limit', async ({ expect }) => {
    const namespace = await withTriggers(classic, ['a', 'b', 'c', 'd']);
    const policy = `ClusterPolicy/${namespace}`;
    await stack.kube.delete('ClusterPolicy', namespace);
    await expect.poll(held).toContainEqual(expect.objectContaining({ policy, deletions: 4 }));
    expect(await generatedIn(namespace)).toHaveLength(4);
    expect(await stack.bylaw('deletions', 'approve', policy)).toMatchObject({ code: 0, stderr: '' });
    await expect.poll(() => generatedIn(namespace)).toEqual([]);
  });

  test('a failing trigger and its cause are in the status and in "bylaw queues" until it succeeds', async ({
    expect,
  }) => {
    const { kube } = stack;
    const namespace = await kube.namespace();
    const target = `${namespace}-later`;
    await kube.applyPolicy(classic(namespace, { generate: { namespace: target, synchronize: false } }));
    await kube.apply(configMap(namespace, 'trigger'));
    const [trigger, cause] = [`ConfigMap ${namespace}/trigger`, `namespaces "${target}" not found`];
    await expect
      .poll(() => conditionsOf('ClusterPolicy', namespace))
      .toMatchObject({
        Ready: { status: 'True' },
        TriggersFailing: { message: `${trigger} (failed): ${cause}` },
      });
    const queues = JSON.parse((await stack.bylaw('queues', '-o', 'json')).stdout);
    expect(queues.find(({ queue }) => queue === 'generate.requests').triggers).toContainEqual({
      policy: `ClusterPolicy/${namespace}`,
      trigger,
      state: 'failed',
      cause,
    });

    await kube.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: target } });
    await kube.apply(configMap(namespace, 'trigger', { again: '' }));
    await expect
      .poll(async () => Object.keys(await conditionsOf('ClusterPolicy', namespace)))
      .toEqual(['Ready']);
  });
});

test('"bylaw scan --wait" ends only once the generate-worker has done its part', async () => {
  const { kube } = stack;
  const namespace = await kube.namespace();
  await kube.applyPolicy(classic(namespace));
  await stack.process('generate-worker').stop('SIGTERM');
  await kube.apply(configMap(namespace, 'trigger'));
  const waiting = async () =>
    JSON.parse((await stack.bylaw('queues', '-o', 'json')).stdout).find(
      ({ queue }) => queue === 'generate.requests',
    ).messages;
  const generatedAtEnd = stack
    .bylaw('scan', '--wait', '--policy', namespace)
    .then(() => generatedIn(namespace));
  try {
    await expect.poll(waiting).toBeGreaterThan(1);
  } finally {
    await stack.process('generate-worker').start();
  }
  expect(await generatedAtEnd).toEqual(['for-trigger']);
});

test('after a loss, only a trigger that has stopped matching loses its result', async () => {
  const { kube } = stack;
  const namespace = await kube.namespace();
  const lostSince = Date.now();
  const selector = { matchLabels: { copied: 'yes' } };
  const { apiVersion, kind, metadata } = await kube.applyPolicy(
    classic(namespace, { resources: { selector } }),
  );
  await kube.apply(configMap(namespace, 'trigger-kept', {}, { copied: 'yes' }));
  const stopped = await kube.apply(configMap(namespace, 'trigger-stopped', {}, { copied: 'no' }));
  const reported = async () =>
    (await kube.list('PolicyReport', namespace)).map(({ scope }) => scope.name).sort();
  await expect.poll(reported).toEqual(['trigger-kept']);

  const broker = new RabbitBroker({ url: stack.rabbitmq.url, retryDelays: [100] });
  onTestFinished(() => broker.close());
  const policy = { apiVersion, kind, name: metadata.name, uid: metadata.uid, generation: 1 };
  await broker.publish(VIOLATION_EVENTS, {
    type: 'results',
    time: Date.now(),
    source: 'generate',
    resource: { ...referenceTo(stopped), uid: stopped.metadata.uid },
    sets: [{ policy, type: 'generate', results: [{ rule: 'r', status: 'pass', message: 'out of order' }] }],
  });
  await expect.poll(reported).toEqual(['trigger-kept', 'trigger-stopped']);
  await broker.publish(GENERATE_REQUESTS, { type: 'scan', namespace, lostSince });
  await expect.poll(reported).toEqual(['trigger-kept']);
  expect(await generatedIn(namespace)).toEqual(['for-trigger-kept']);
});

/** Replaces the generate-worker, for one test, by one that calls the API server through a proxy. */
async function proxiedWorker() {
  const proxy = new ApiProxy(stack.plane.endpoint);
  await proxy.listen();
  await stack.process('generate-worker').stop('SIGTERM');
  const proxied = await proxy.startBehind(stack, 'generate-worker');
  onTestFinished(async () => {
    await proxied.process.stop('SIGTERM');
    proxy.close();
    await stack.process('generate-worker').start();
  });
  return proxy;
}

test('a flood of refused creates costs few reads, generates nothing, and loses no trigger that was stored', async () => {
  const { kube } = stack;
  const namespace = await kube.namespace();
  const proxy = await proxiedWorker();
  const policy = classic(namespace, { generate: { synchronize: false } });
  const match = {
    any: [{ resources: { kinds: ['ConfigMap'], names: ['*-denied-*'], namespaces: [namespace] } }],
  };
  policy.spec.rules.push({ name: 'deny', match, validate: { failureAction: 'Enforce', deny: {} } });
  await kube.applyPolicy(policy);
  onTestFinished(() => kube.delete('ClusterPolicy', namespace));
  let reads = 0;
  proxy.interfere = ({ url }) => void (url.includes('/trigger-denied-') && reads++);

  const create = (name) => kube.api.create(WELL_KNOWN.configMaps, configMap(namespace, name));
  for (let index = 0; index < 250; index++) {
    await expect(create(`trigger-denied-${index}`)).rejects.toThrow('denied the request');
    if (index % 100 === 49) await create(`trigger-${index}`);
  }
  await expect
    .poll(() => generatedIn(namespace))
    .toEqual(['for-trigger-149', 'for-trigger-249', 'for-trigger-49']);
  expect(reads).toBeLessThan(400);
});

test('a patch whose answer is lost is not applied a second time', async () => {
  const { kube } = stack;
  const namespace = await kube.namespace();
  const proxy = await proxiedWorker();
  const policy = classic(namespace);
  const mutate = {
    targets: [{ apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'tally' }],
    patchStrategicMerge: { data: { marks: '{{ target.data.marks }}x' } },
  };
  Object.assign(policy.spec.rules[0], { generate: undefined, mutate });
  await kube.applyPolicy(policy);
  await kube.apply(configMap(namespace, 'tally', { marks: 'a' }));
  let writes = 0;
  proxy.losesAnswer = ({ method, url }) => method !== 'GET' && url.includes('/tally') && ++writes === 1;
  const { uid } = (await kube.apply(configMap(namespace, 'trigger'))).metadata;

  await expect.poll(() => kube.get('PolicyReport', uid, namespace)).toMatchObject({ summary: { pass: 1 } });
  expect([writes, (await named(namespace, 'tally')).data.marks]).toEqual([1, 'ax']);
});

test('a trigger that follows its policy within a second is served, and one just before the policy is not', async () => {
  const { kube } = stack;
  const namespace = await kube.namespace();
  const policy = classic(namespace, { resources: { kinds: ['ServiceAccount'] } });
  const trigger = (name) =>
    kube.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } });
  // With no controller, no webhook is registered for this kind.
  await stack.process('controller').stop('SIGTERM');
  await waitFor('a second to begin', () => Date.now() % 1000 < 200);
  await trigger('trigger-before');
  const saved = await kube.apply(policy);
  await trigger('trigger-after');
  await stack.process('controller').start();
  await afterChangeTo(saved, 1);
  await expect.poll(() => generatedIn(namespace)).toEqual(['for-trigger-after']);
});

test('a trigger that came during an outage of an hour is served afterwards', async () => {
  const { kube } = stack;
  const namespace = await kube.namespace();
  const { metadata } = await kube.applyPolicy(classic(namespace, { generate: { synchronize: false } }));
  await afterChangeTo({ metadata }, 1);
  await expect.poll(() => kube.get('Lease', 'bylaw-triggers-served', 'bylaw')).toBeDefined();
  // Admission stops last, so that no controller sees it go.
  for (const service of ['controller', 'admission']) await stack.process(service).stop('SIGTERM');
  await expect.poll(Date.now).toBeGreaterThan(Date.parse(metadata.creationTimestamp) + 1_000);
  await kube.apply(configMap(namespace, 'trigger'));

  writeFileSync(clock, AN_HOUR_LATER);
  await Promise.all(['controller', 'admission'].map((service) => stack.process(service).start()));
  await expect.poll(() => generatedIn(namespace)).toEqual(['for-trigger']);
});
