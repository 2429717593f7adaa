import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ApiProxy } from '../faults/api-proxy.ts';
import { MAIN_JOB, startStack, type Stack } from '../harness/index.ts';
import {
  allow,
  cel,
  classic,
  grantWorker,
  newTenant,
  object,
  onResource,
  RBAC,
  WRITES_POLICIES,
} from './tenancy.fixture.ts';

let stack: Stack;
/** In front of the cleanup-worker alone. */
let proxy: ApiProxy;
beforeAll(async () => {
  stack = await startStack({
    services: [...MAIN_JOB, 'generate-worker'],
    settings: {
      BYLAW_RETRY_DELAYS: '100ms,100ms,100ms',
      BYLAW_ALLOWED_ADDRESSES: '127.0.0.1',
      BYLAW_NAMESPACE_POLICY_SIZE: '300Ki',
      BYLAW_TTL_INTERVAL: '5s',
    },
  });
  proxy = new ApiProxy(stack.plane.endpoint);
  await proxy.listen();
  await Promise.all([
    proxy.startBehind(stack, 'cleanup-worker'),
    grantWorker(stack, 'admission', 'admission', allow(['get'], ['secrets'])),
    grantWorker(stack, 'generate-worker', 'background', allow(['get', 'list', 'create'], ['secrets'])),
    grantWorker(stack, 'cleanup-worker', 'cleanup', allow(['delete', 'list'], ['configmaps'])),
  ]);
});
afterAll(async () => {
  await stack?.stop();
  proxy?.close();
});

const configMap = (name, data = {}, metadata = {}) => object('ConfigMap', name, { data }, metadata);
const secret = object('Secret', 'token', { stringData: { value: 'hunter2' } });
const quota = object('ResourceQuota', 'quota', { spec: { hard: { pods: '1' } } });
const raised = { patchStrategicMerge: { spec: { hard: { pods: '999' } } } };
const raising = (kind) =>
  classic('raise', { mutate: { targets: [{ apiVersion: 'v1', kind, name: 'quota' }], ...raised } });
const podsAllowed = async (tenant) => (await tenant.get('ResourceQuota', 'quota')).spec.hard.pods;
const DEVELOPER = [WRITES_POLICIES, allow(['get', 'list', 'create', 'patch'], ['configmaps'])];
const LEAKING = {
  context: [{ name: 's', apiCall: { urlPath: '/api/v1/namespaces/{{request.namespace}}/secrets/token' } }],
  mutate: { patchStrategicMerge: { data: { leaked: '{{s.data.value}}' } } },
};
const cleaning = (schedule, metadata = {}) => ({
  apiVersion: 'kyverno.io/v2',
  kind: 'CleanupPolicy',
  metadata: { name: 'clean', ...metadata },
  spec: {
    schedule,
    match: { any: [{ resources: { kinds: ['ConfigMap'], selector: { matchLabels: { old: 'yes' } } } }] },
  },
});
const old = (name) => configMap(name, {}, { labels: { old: 'yes' } });

describe.concurrent("a namespaced policy has its author's rights", () => {
  test('an admin cannot raise the quota, whether the kind is written out or comes from a variable', async ({
    expect,
  }) => {
    const tenant = await newTenant(stack, 'admin');
    await tenant.asOperator(quota);
    await expect(tenant.apply(raising('ResourceQuota'))).rejects.toThrow('may not update resourcequotas');
    await expect(tenant.apply(classic('m', { mutate: raised }, ['ResourceQuota']))).rejects.toThrow(
      'may not update',
    );

    await tenant.applyPolicy(raising('{{request.object.data.kind}}'));
    await tenant.apply(configMap('trigger', { kind: 'ResourceQuota' }));
    await expect.poll(tenant.messages).toContain('may not update resourcequotas');
    expect(await podsAllowed(tenant)).toBe('1');

    // Labelling it makes nobody its author. Adopting it does.
    await stack.kube.patch('Policy', 'raise', tenant.namespace, { metadata: { labels: { seen: 'yes' } } });
    await tenant.apply(configMap('trigger-2', { kind: 'ResourceQuota' }));
    await expect
      .poll(async () => (await tenant.messages()).match(/may not update/g).length)
      .toBeGreaterThan(1);
    expect(await podsAllowed(tenant)).toBe('1');
    await stack.kube.patch('Policy', 'raise', tenant.namespace, {
      metadata: { annotations: { 'bylaw.io/adopt': '1' } },
    });
    const retrigger = () =>
      tenant.apply(configMap('trigger', { kind: 'ResourceQuota', at: `${Date.now()}` }));
    await expect.poll(() => retrigger().then(() => podsAllowed(tenant)), { interval: 1000 }).toBe('999');
  });

  test('a rule for every kind patches only what its author could', async ({ expect }) => {
    const tenant = await newTenant(stack, 'admin');
    const expression = "[JSONPatch{op: 'add', path: '/metadata/labels', value: {'patched': 'yes'}}]";
    const mutations = [{ patchType: 'JSONPatch', jsonPatch: { expression } }];
    // It is enforced, but never Ready: no worker may read every kind.
    await tenant.apply(
      cel('NamespacedMutatingPolicy', 'all', { matchConstraints: onResource('*'), mutations }),
    );
    await expect
      .poll(async () => (await tenant.asOperator(configMap(`c${Date.now()}`))).metadata.labels)
      .toEqual({ patched: 'yes' });
    expect((await tenant.asOperator(quota)).metadata.labels).toBeUndefined();
  });

  test('a rule on a subresource needs the right to that subresource', async ({ expect }) => {
    const tenant = await newTenant(stack, 'admin');
    const patchesJson6902 = JSON.stringify([
      { op: 'add', path: '/metadata/labels', value: { through: "{{request.subResource || 'itself'}}" } },
    ]);
    const patching = (kind) => classic('patch', { mutate: { patchesJson6902 } }, [kind], ['*']);
    const onStatus = (kind) => ({ ...patching(kind), spec: { ...patching(kind).spec, background: false } });
    await expect(tenant.apply(onStatus('Service/status'))).rejects.toThrow('may not update services/status');

    await tenant.applyPolicy(onStatus('Service/*'));
    await tenant.asOperator(object('Service', 'web', { spec: { ports: [{ port: 80 }] } }));
    const address = { ...(await stack.kube.typeOf('Service')), namespace: tenant.namespace, name: 'web' };
    const status = { conditions: [] };
    const { metadata } = await stack.kube.api.patch({ ...address, subresource: 'status' }, { status });
    expect(metadata.labels).toEqual({ through: 'itself' });
  });

  test('an admin can bind a role that they hold, and no other', async ({ expect }) => {
    const tenant = await newTenant(stack, 'admin');
    const { namespace, subjects } = tenant;
    const binding = (name, role) =>
      classic('bind', {
        generate: {
          apiVersion: `${RBAC}/v1`,
          kind: 'RoleBinding',
          namespace,
          name,
          data: { subjects, roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role } },
        },
      });
    await expect(tenant.apply(binding('more', 'bylaw:generate-worker'))).rejects.toThrow(
      'may not bind clusterroles',
    );
    await tenant.applyPolicy(binding('{{request.object.metadata.name}}', '{{request.object.data.role}}'));
    await tenant.apply([
      configMap('trigger-view', { role: 'view' }),
      configMap('trigger-more', { role: 'bylaw:generate-worker' }),
    ]);
    await expect.poll(() => tenant.get('RoleBinding', 'trigger-view')).toBeDefined();
    await expect.poll(tenant.messages).toContain('may not bind clusterroles');
    expect(await tenant.get('RoleBinding', 'trigger-more')).toBeUndefined();
  });

  test('CEL generates no role with more than its author holds', async ({ expect }) => {
    const tenant = await newTenant(stack, 'admin');
    const rules =
      "[dyn({'apiGroups': [''], 'resources': [string(object.data.resource)], 'verbs': ['update']})]";
    const role = `{'apiVersion': dyn('${RBAC}/v1'), 'kind': dyn('Role'), 'metadata': dyn({'name': string(object.metadata.name)}), 'rules': dyn(${rules})}`;
    await tenant.applyPolicy(
      cel('NamespacedGeneratingPolicy', 'roles', {
        generate: [{ expression: `generator.Apply([${role}])` }],
      }),
    );
    await tenant.apply([
      configMap('held', { resource: 'configmaps' }),
      configMap('more', { resource: 'resourcequotas' }),
    ]);
    await expect.poll(() => tenant.get('Role', 'held')).toBeDefined();
    await expect.poll(tenant.messages).toContain('may not escalate roles');
    expect(await tenant.get('Role', 'more')).toBeUndefined();
  });

  test('Secrets stay closed to an author who may not read them, also beside a policy that may', async ({
    expect,
  }) => {
    const tenant = await newTenant(stack, DEVELOPER);
    const { namespace } = tenant;
    await tenant.asOperator(secret);
    await stack.kube.applyPolicy(classic('a-trusted', LEAKING, ['ConfigMap'], ['*']), { namespace });
    await tenant.applyPolicy(classic('b-tenant', LEAKING));
    expect((await tenant.apply(configMap('plain'))).data.leaked).toBe(btoa('hunter2'));
    await expect(tenant.apply(configMap('trigger'))).rejects.toThrow('may not get secrets "token"');

    const clone = {
      apiVersion: 'v1',
      kind: 'Secret',
      namespace,
      name: 'copy',
      clone: { namespace, name: 'token' },
    };
    await expect(tenant.apply(classic('clone', { generate: clone }))).rejects.toThrow(
      'may not get secrets "token"',
    );
    const guessing = {
      matchConstraints: onResource('secrets'),
      validations: [{ expression: "object.data.value < 'm'" }],
    };
    await expect(tenant.apply(cel('NamespacedValidatingPolicy', 'guess', guessing))).rejects.toThrow(
      'may not get secrets',
    );

    // Whoever edits the spec answers for all of it.
    await tenant.apply(classic('a-trusted', LEAKING, ['ConfigMap'], ['pl*']));
    await expect.poll(() => tenant.apply(configMap('plain')).catch(String)).toContain('may not get secrets');
  });

  test('it deletes only while its author may', async ({ expect }) => {
    const deleting = allow(['delete'], ['configmaps']);
    const tenant = await newTenant(stack, DEVELOPER);
    const policy = cel('NamespacedDeletingPolicy', 'clean', {
      schedule: '@every 1s',
      conditions: [{ name: 'old', expression: "object.metadata.name.startsWith('old')" }],
    });
    await expect(tenant.apply(policy)).rejects.toThrow('may not delete configmaps');
    await expect(tenant.apply(cleaning('@daily'))).rejects.toThrow('may not delete configmaps');
    await tenant.asOperator(object('Role', 'tenant', { rules: [...DEVELOPER, deleting] }));
    await tenant.applyPolicy(policy);
    await tenant.asOperator(object('Role', 'tenant', { rules: DEVELOPER }));
    let serial = 0;
    const another = () => tenant.apply(configMap(`old-${++serial}`));
    await expect
      .poll(() => another().then(tenant.messages), { interval: 1000 })
      .toContain('may not delete configmaps');
    expect(await tenant.get('ConfigMap', `old-${serial}`)).toBeDefined();
    await tenant.user.delete('NamespacedDeletingPolicy', 'clean', tenant.namespace);
  });

  test('one with no known author has the rights of `admin`, and says so', async ({ expect }) => {
    const tenant = await newTenant(stack, 'admin');
    const { kube } = stack;
    await tenant.asOperator([quota, secret]);
    const policies = [raising('ResourceQuota'), classic('leak', LEAKING)];
    // An earlier release kept no records.
    for (const policy of policies) {
      const { metadata } = await tenant.asOperator(policy);
      for (const record of await kube.list('ConfigMap', 'bylaw', {
        labelSelector: `bylaw.io/author-of=${metadata.uid}`,
      }))
        await kube.delete('ConfigMap', record.metadata.name, 'bylaw');
    }
    const conditions = async () =>
      (await tenant.get('Policy', 'leak')).status?.conditions?.map(({ type, status }) => type + status);
    await expect.poll(conditions).toEqual(['ReadyTrue', 'AuthorUnknownTrue']);
    await kube.applyPolicy(policies, { namespace: tenant.namespace });
    expect((await tenant.apply(configMap('trigger'))).data.leaked).toBe(btoa('hunter2'));
    await expect.poll(tenant.messages).toMatch(/no known author.*may not update resourcequotas/);
    expect(await podsAllowed(tenant)).toBe('1');
  });

  test('it sets the TTL label only if its author may delete the object', async ({ expect }) => {
    const labels = { 'cleanup.kyverno.io/ttl': '1s' };
    const targets = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'theirs' }];
    const expiring = classic('expire', {
      mutate: { targets, patchStrategicMerge: { metadata: { labels } } },
    });
    const [developer, admin] = [await newTenant(stack, DEVELOPER), await newTenant(stack, 'admin')];
    for (const tenant of [developer, admin]) {
      await tenant.asOperator(configMap('theirs'));
      await tenant.applyPolicy(expiring);
      await tenant.apply(configMap('trigger'));
    }
    await expect.poll(() => admin.get('ConfigMap', 'theirs')).toBeUndefined();
    await expect.poll(developer.messages).toContain('may not delete configmaps');
    expect((await developer.get('ConfigMap', 'theirs')).metadata.labels).toBeUndefined();
  });

  test('what its worker lacks is a warning for the CEL kinds, and then an Event', async ({ expect }) => {
    const tenant = await newTenant(stack, 'admin');
    const policy = cel('NamespacedDeletingPolicy', 'p', {
      schedule: '@every 5s',
      matchConstraints: onResource('services'),
    });
    const { stderr } = await stack.kube.kubectl(
      ['apply', '-n', tenant.namespace, '-f-'],
      JSON.stringify(policy),
    );
    expect(stderr).toContain('bylaw-cleanup-worker is missing permissions to list, delete services');
    await expect.poll(tenant.messages).toContain('failed to list services');
    await tenant.user.delete('NamespacedDeletingPolicy', 'p', tenant.namespace);
  });

  test('the policies of one namespace are limited in size', async ({ expect }) => {
    const tenant = await newTenant(stack, 'admin');
    const sized = (name, size) =>
      classic(name, { validate: { message: 'x'.repeat(size), pattern: { kind: '*' } } });
    await expect(tenant.apply(sized('huge', 270_000))).rejects.toThrow('bytes in a namespaced policy');
    await tenant.applyPolicy(sized('one', 200_000));
    await expect(tenant.apply(sized('two', 200_000))).rejects.toThrow('bytes of policies in one namespace');
    await tenant.apply(sized('one', 210_000));
  });
});

describe('cleanup', () => {
  /** Runs `step` before the first request that `matches` goes on. What it gives is the answer in its place. */
  function intercept(matches, step) {
    proxy.interfere = (request) => {
      if (!matches(`${request.method} ${request.url}`)) return undefined;
      proxy.interfere = undefined;
      return step();
    };
  }

  test.each([
    ['a policy', { old: 'yes' }, cleaning('@every 1s')],
    ['a TTL label', { 'cleanup.kyverno.io/ttl': '1s' }, []],
  ])('what %s stops selecting after it was listed stays', async (_name, labels, policy) => {
    const { kube } = stack;
    const namespace = await kube.namespace();
    const isWithdrawn = new Promise((resolve) =>
      intercept(
        (line) => line.startsWith(`DELETE /api/v1/namespaces/${namespace}/configmaps/kept`),
        () => kube.patch('ConfigMap', 'kept', namespace, { metadata: { labels: null } }).then(resolve),
      ),
    );
    await kube.apply([configMap('kept', {}, { labels }), policy].flat(), { namespace });
    await isWithdrawn;
    // One that has only changed still goes.
    intercept(
      (line) => line.startsWith(`DELETE /api/v1/namespaces/${namespace}/configmaps/later`),
      () => kube.patch('ConfigMap', 'later', namespace, { data: { a: 'b' } }).then(() => undefined),
    );
    await kube.apply(configMap('later', {}, { labels }), { namespace });
    await expect.poll(() => kube.get('ConfigMap', 'later', namespace)).toBeUndefined();
    expect(await kube.get('ConfigMap', 'kept', namespace)).toBeDefined();
    await kube.delete('CleanupPolicy', 'clean', namespace);
  });

  test('a page that fails drops none after it, and a run that deletes most objects waits', async () => {
    const { kube } = stack;
    const namespace = await kube.namespace();
    const type = await kube.typeOf('ConfigMap');
    const create = (name) => kube.api.create(type, configMap(name, {}, { namespace }));
    for (let start = 0; start < 500; start += 50)
      await Promise.all(Array.from({ length: 50 }, (_, index) => create(`a-${start + index}`)));
    await kube.apply(old('z'), { namespace });
    const isListing = (line) => line.startsWith(`GET /api/v1/namespaces/${namespace}/configmaps?`);
    intercept(isListing, () => ({ code: 409, reason: 'Conflict' }));
    // A time long past makes one run due at once, and no second one. Each run has a policy of its own, because
    // the controller may record an earlier run late, over that time.
    const runOnce = async (name, resources) => {
      const spec = {
        schedule: '@every 1000h',
        match: { any: [{ resources: { kinds: ['ConfigMap'], ...resources } }] },
      };
      await kube.applyPolicy({ ...cleaning('', { name }), spec }, { namespace });
      const address = { ...(await kube.typeOf('CleanupPolicy')), namespace, name, subresource: 'status' };
      await kube.api.patch(address, { status: { lastExecutionTime: '2020-01-01T00:00:00Z' } });
      await kube.patch('CleanupPolicy', name, namespace, { metadata: { labels: { due: 'yes' } } });
    };
    await runOnce('last', { selector: { matchLabels: { old: 'yes' } } });
    await expect.poll(() => kube.get('ConfigMap', 'z', namespace)).toBeUndefined();

    await runOnce('most', { names: ['a-*'] });
    const status = async () => JSON.stringify((await kube.get('CleanupPolicy', 'most', namespace)).status);
    await expect.poll(status).toContain('deleting 500 of');
    expect(await kube.get('ConfigMap', 'a-0', namespace)).toBeDefined();
  });
});

test("a namespace's slow policy delays no other's reports, neither for requests nor in a scan", async () => {
  const { kube } = stack;
  let asked = 0;
  const silentRegistry = createServer(() => asked++);
  await once(silentRegistry.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => silentRegistry.close().closeAllConnections());
  const [slow, other] = [await kube.namespace('a-slow'), await kube.namespace('b-other')];
  const validate = { failureAction: 'Audit', pattern: { data: { team: '?*' } } };
  const reference = `127.0.0.1:${silentRegistry.address().port}/{{request.object.metadata.name}}:v1`;
  const waiting = {
    context: [{ name: 'found', imageRegistry: { reference } }],
    validate: { ...validate, pattern: { kind: '{{found.registry}}' } },
  };
  await kube.applyPolicy(classic('slow', waiting), { namespace: slow });
  await kube.applyPolicy(classic('quick', { validate }), { namespace: other });
  await kube.apply(
    Array.from({ length: 40 }, (_, index) => configMap(`trigger-${index}`)),
    { namespace: slow },
  );

  const { metadata } = await kube.apply(configMap('trigger'), { namespace: other });
  const report = () => kube.get('PolicyReport', metadata.uid, other);
  await expect.poll(report).toBeDefined();
  expect(asked).toBeLessThan(16);

  await kube.delete('PolicyReport', metadata.uid, other);
  await stack.bylaw('scan');
  await expect.poll(report).toBeDefined();
  expect(asked).toBeLessThan(16);

  // Once its policy is quick again, all that was postponed is reported.
  await kube.applyPolicy(classic('slow', { validate }), { namespace: slow });
  silentRegistry.closeAllConnections();
  const failures = async () =>
    (await kube.list('PolicyReport', slow)).filter(({ summary }) => summary.fail === 1);
  await expect.poll(failures, { timeout: 120_000 }).toHaveLength(40);
});
