import { once } from 'node:events';
import { createServer } from 'node:http';
import { request } from 'node:https';
import { RabbitBroker } from '@bylaw/messaging';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { AS_IN_A_POD, startStack, type Stack } from '../harness/index.ts';

let stack: Stack;

// The workers start only in the last test, so until then the queues show all that admission published.
beforeAll(async () => {
  stack = await startStack({
    services: ['controller', 'admission'],
    settings: {
      ...AS_IN_A_POD,
      BYLAW_LOG_LEVEL: 'debug',
      BYLAW_ALLOWED_ADDRESSES: '127.0.0.1',
    },
  });
});
afterAll(() => stack?.stop());

function policy(name: string, kind: string, rule: object, spec = {}) {
  const rules = [{ name: 'rule', match: { any: [{ resources: { kinds: [kind] } }] }, ...rule }];
  return {
    apiVersion: 'kyverno.io/v1',
    kind: 'Policy',
    metadata: { name },
    spec: { background: false, rules, ...spec },
  };
}

function requiring(label: string, failureAction: string) {
  return {
    validate: {
      failureAction,
      message: `set ${label}`,
      pattern: { metadata: { labels: { [label]: '?*' } } },
    },
  };
}

function object(kind: string, name: string, fields = {}) {
  return { apiVersion: 'v1', kind, metadata: { name }, ...fields };
}

/** The messages in a queue that mention `text`. All go back to the queue. */
async function queued(queue: 'audit.requests' | 'violation.events', text: string) {
  const broker = new RabbitBroker({ url: stack.rabbitmq.url, retryDelays: [] });
  try {
    const { messages } = (await broker.depths()).find((each) => each.queue === queue)!;
    const bodies: string[] = [];
    const onDelivery = ({ body }: { body: Buffer }) => void bodies.push(body.toString());
    const subscription = broker.subscribe(queue, { prefetch: 1000, onDelivery, onResumed: () => {} });
    await expect.poll(() => bodies.length).toBeGreaterThanOrEqual(messages);
    await subscription.close();
    return bodies.filter((body) => body.includes(text));
  } finally {
    await broker.close();
  }
}

/** Restarts admission, which first publishes all that it holds. */
function flushAdmission() {
  return stack.process('admission').restart();
}

async function post(path: string, body: string) {
  const secret = await stack.kube.get('Secret', 'bylaw-admission-tls', 'bylaw');
  const ca = Buffer.from(secret.data['ca.crt'], 'base64');
  const headers = { 'content-type': 'application/json' };
  const outgoing = request(stack.fleet.admissionUrl + path, { method: 'POST', ca, headers }).end(body);
  const [response] = await once(outgoing, 'response');
  return { status: response.statusCode, text: Buffer.concat(await response.toArray()).toString() };
}

test('a policy is refused with the path of its field, and warned of what the audit-worker may not read', async () => {
  const { kube } = stack;
  const namespace = await kube.namespace();
  await kube.applyPolicy(policy('first', 'Service', requiring('team', 'Audit')), { namespace });

  const misspelt = policy('misspelt', 'Service', { validate: { patern: {} } });
  await expect(kube.apply(misspelt, { namespace })).rejects.toThrow(
    /"validate-policy.kyverno.svc" denied the request: .*spec\.rules\[0\]\.validate\.patern/,
  );
  const save = (kind: string) =>
    kube.kubectl(
      ['create', '-n', namespace, '--dry-run=server', '-f-'],
      JSON.stringify(policy('p', kind, requiring('a', 'Audit'))),
    );
  expect((await save('Secret')).stderr).toContain(
    'bylaw-audit-worker is missing permissions to get, list, watch secrets',
  );
  expect((await save('ConfigMap')).stderr).not.toContain('missing permissions');
});

test('a request that three webhooks see is mutated, judged, and published once', async () => {
  const { kube } = stack;
  const namespace = await kube.namespace();
  const mutate = { patchStrategicMerge: { metadata: { labels: { tier: 'web' } } } };
  await kube.applyPolicy(
    [
      policy('add-tier', 'ConfigMap', { mutate }),
      policy('need-team', 'ConfigMap', requiring('team', 'Enforce')),
      policy('want-owner', 'ConfigMap', requiring('owner', 'Audit')),
    ],
    { namespace },
  );
  await expect(kube.apply(object('ConfigMap', 'bare'), { namespace, dryRun: true })).rejects.toThrow(
    `"validate.kyverno.svc-fail" denied the request: \n\nresource ConfigMap/${namespace}/bare was blocked`,
  );
  const metadata = { generateName: 'made-', namespace, labels: { team: 'a' } };
  const stored = await kube.api.create(await kube.typeOf('ConfigMap'), {
    ...object('ConfigMap', ''),
    metadata,
  });
  expect(stored.metadata?.labels).toEqual({ team: 'a', tier: 'web' });

  await flushAdmission();
  const messages = (await queued('audit.requests', namespace)).map((body) => JSON.parse(body));
  expect(messages).toMatchObject([
    { evaluate: true, request: { name: stored.metadata?.name }, sets: [{ policy: { name: 'add-tier' } }] },
  ]);
});

test('malformed and oversized reviews are refused with their cause, within a 256 MB heap', async () => {
  const { pid } = stack.process('admission');
  const review = (data: string) =>
    JSON.stringify({
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      request: {
        uid: 'u',
        kind: { group: '', version: 'v1', kind: 'Thing' },
        resource: { group: '', version: 'v1', resource: 'things' },
        operation: 'CREATE',
        userInfo: {},
        object: object('Thing', 'large', { data: 'DATA' }),
      },
    }).replace('"DATA"', data);

  expect(await post('/validate', '{"kind":')).toEqual({
    status: 400,
    text: expect.stringContaining('not valid JSON'),
  });
  expect(await post('/mutate', review(`"${'x'.repeat(9 * 2 ** 20)}"`))).toMatchObject({ status: 413 });
  expect(await post('/validate', review('['.repeat(1e6) + ']'.repeat(1e6)))).toMatchObject({ status: 413 });
  expect(await post('/validate', review(`[${'{},'.repeat(2.5e6)}{}]`))).toMatchObject({ status: 413 });

  const crowded = review(`[${'{},'.repeat(490_000)}{}]`);
  const answers = await Promise.all(Array.from({ length: 6 }, () => post('/validate', crowded)));
  expect(answers.filter(({ status }) => status !== 200 && status !== 429)).toEqual([]);
  expect(await post('/validate', crowded)).toMatchObject({ status: 200 });
  expect(stack.process('admission').pid).toBe(pid);
});

test('a hanging call and a runaway loop end in errors of their own, while other requests pass', async () => {
  const { kube } = stack;
  const silent = createServer(() => {}).listen(0, '127.0.0.1');
  onTestFinished(() => silent.close().closeAllConnections());
  await once(silent, 'listening');
  const url = `http://127.0.0.1:${(silent.address() as { port: number }).port}/`;
  const namespace = await kube.namespace();
  const deny = (key: string) => ({ conditions: { all: [{ key, operator: 'Equals', value: 'never' }] } });
  const inNamespace = (kind: string) => ({
    any: [{ resources: { kinds: [kind], namespaces: [namespace] } }],
  });
  const hanging = policy(
    'hanging',
    'LimitRange',
    {
      match: inNamespace('LimitRange'),
      context: [{ name: 'answer', apiCall: { service: { url } } }],
      validate: { failureAction: 'Enforce', deny: deny('{{ answer }}') },
    },
    { webhookConfiguration: { timeoutSeconds: 6, matchConditions: [{ name: 'own', expression: 'true' }] } },
  );
  const list = "split(request.object.data.items, ',')";
  const foreach = [{ list, foreach: [{ list, foreach: [{ list, deny: deny('{{ element }}') }] }] }];
  await kube.applyPolicy({ ...hanging, kind: 'ClusterPolicy' });
  await kube.applyPolicy(
    policy('runaway', 'ConfigMap', { validate: { failureAction: 'Enforce', foreach } }),
    { namespace },
  );

  const dryRun = { namespace, dryRun: true };
  const called = once(silent, 'request');
  const waiting = kube.apply(object('LimitRange', 'slow', { spec: { limits: [] } }), dryRun).catch(String);
  await called;
  await kube.apply(object('ConfigMap', 'small', { data: { items: 'a,b' } }), dryRun);
  expect(await waiting).toMatch(/denied the request[^]*time\s+limit/);
  await expect(
    kube.apply(object('ConfigMap', 'huge', { data: { items: 'a,'.repeat(2000) } }), dryRun),
  ).rejects.toThrow(/denied the request[^]*limit/);
});

test('a call that takes too long, or answers too much, ends at the limit that it names', async () => {
  const { kube } = stack;
  const server = createServer(({ url }, response) => {
    if (url === '/large') response.end(Buffer.alloc(17 * 2 ** 20, ' '));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as { port: number }).port}/{{ request.name }}`;
  const namespace = await kube.namespace();
  const calling = policy(
    'calling',
    'ConfigMap',
    {
      match: {
        any: [{ resources: { kinds: ['ConfigMap'], namespaces: [namespace], names: ['large', 'silent'] } }],
      },
      context: [{ name: 'answer', apiCall: { service: { url } } }],
      validate: { failureAction: 'Enforce', pattern: { data: '{{ answer }}' } },
    },
    { webhookConfiguration: { timeoutSeconds: 20, matchConditions: [{ name: 'own', expression: 'true' }] } },
  );
  await kube.applyPolicy({ ...calling, kind: 'ClusterPolicy' });
  const create = (name: string) => kube.apply(object('ConfigMap', name), { namespace, dryRun: true });
  await expect(create('large')).rejects.toThrow(/limit of\s+16,?777,?216\s+bytes/);
  await expect(create('silent')).rejects.toThrow(/limit of\s+8(,?000)?\s*m?s/);
});

test("a Secret's value reaches no queue, log, Redis key, Event, report or violation", async () => {
  const { kube, fleet } = stack;
  const namespace = await kube.namespace();
  const value = 'marked-7f3a9c-value';
  const encoded = Buffer.from(value).toString('base64');
  const quoting = (failureAction: string) => ({
    validate: {
      failureAction,
      message: 'holds {{ request.object.data }} {{ base64_decode(request.object.data.key) }}',
      deny: {
        conditions: {
          all: [{ key: '{{ request.name }}', operator: 'Equals', value: failureAction.toLowerCase() }],
        },
      },
    },
  });
  await kube.applyPolicy(
    [
      policy('audit', 'Secret', quoting('Audit')),
      policy('enforce', 'Secret', quoting('Enforce')),
      policy('label', 'Secret', {
        mutate: { patchStrategicMerge: { metadata: { labels: { seen: 'yes' } } } },
      }),
    ],
    { namespace },
  );
  // A client-side apply also copies the value into an annotation.
  const apply = (name: string) =>
    kube.kubectl(
      ['apply', '-n', namespace, '-f-'],
      JSON.stringify(object('Secret', name, { data: { key: encoded } })),
    );
  await apply('audit');
  expect((await apply('enforce')).stderr).toContain('REDACTED');
  const everyMessage = async () => [
    ...(await queued('audit.requests', namespace)),
    ...(await queued('violation.events', namespace)),
  ];
  for (const kind of ['"evaluate":false', '"type":"denial"']) {
    await expect
      .poll(async () => (await everyMessage()).filter((body) => body.includes(kind)).join())
      .toContain('REDACTED');
  }
  const messages = await everyMessage();

  await Promise.all([fleet.add('audit-worker'), fleet.add('violation-writer')]);
  const mentions = async (kind: string) =>
    (await kube.list(kind, namespace)).filter((each) => JSON.stringify(each).includes('REDACTED'));
  await expect.poll(() => mentions('NamespacedPolicyViolation')).toHaveLength(2);
  await expect.poll(() => mentions('PolicyReport')).toHaveLength(1);
  await expect.poll(() => mentions('Event')).not.toEqual([]);

  const redis = new Redis(stack.redis.url);
  onTestFinished(() => redis.disconnect());
  const read = async (key: string) => [
    key,
    await ((await redis.type(key)) === 'hash' ? redis.hgetall(key) : redis.get(key)),
  ];
  const keys = await Promise.all((await redis.keys('*')).map(read));
  const records = await Promise.all(
    ['NamespacedPolicyViolation', 'PolicyReport', 'Event'].map((kind) => kube.list(kind)),
  );
  const logs = fleet.replicas.map(({ process }) => process.logs());
  expect(keys).not.toEqual([]);
  expect(JSON.stringify([messages, keys, records, logs])).not.toMatch(new RegExp(`${value}|${encoded}`));
});

test('without RabbitMQ, the publish buffer fills to its limit within a 256 MB heap', async () => {
  const { kube } = stack;
  const namespace = await kube.namespace();
  await kube.applyPolicy(policy('watch', 'ConfigMap', requiring('team', 'Audit')), { namespace });
  const admission = stack.process('admission');
  const { pid } = admission;
  await stack.process('rabbitmq').kill();
  for (let serial = 0; serial < 45; serial++) {
    await kube.apply(object('ConfigMap', `large-${serial}`, { data: { text: 'x'.repeat(900_000) } }), {
      namespace,
    });
  }
  await expect.poll(() => admission.logs()).toContain('BYLAW_PUBLISH_BUFFER cannot hold');
  expect(stack.process('admission').pid).toBe(pid);
});
