import { once } from 'node:events';
import { createServer } from 'node:http';
import { json as readJson } from 'node:stream/consumers';
import { HISTORY_QUEUE, TRANSITION_EXCHANGE, transitionSchema } from '@bylaw/api';
import { connect } from 'amqplib';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { BYLAW, run, startStack, type Stack, waitFor } from '../harness/index.ts';
import { startPostgres } from '../harness/postgres.ts';
import { auditedPolicy, configMap, exceptionOf, namespaceViewer } from './samples.fixture.ts';

let stack: Stack, postgres, url, connection, channel;
/** What a subscriber with a queue of its own has received. */
const stream = [];

beforeAll(async () => {
  stack = await startStack({
    services: ['controller', 'admission', 'audit-worker', 'violation-writer', 'violation-writer'],
    settings: { BYLAW_HISTORY: 'true' },
  });
  postgres = await startPostgres(stack.sandbox);
  connection = await connect(stack.rabbitmq.url, { noDelay: true });
  channel = await connection.createConfirmChannel();
  const { queue } = await channel.assertQueue('', { exclusive: true });
  await channel.bindQueue(queue, TRANSITION_EXCHANGE, '#');
  const receive = ({ content, fields }) =>
    stream.push({ event: JSON.parse(content), topic: fields.routingKey });
  await channel.consume(queue, receive, { noAck: true });

  const port = await stack.sandbox.ports.take();
  url = `http://127.0.0.1:${port}`;
  const settings = {
    BYLAW_HISTORY_DATABASE_URL: postgres.url,
    BYLAW_HISTORY_PORT: `${port}`,
    BYLAW_ALLOWED_ADDRESSES: '127.0.0.1',
  };
  await stack.fleet.add('history', { settings });
  await stack.kube.applyPolicy(auditedPolicy('owned'));
  // The leader's first scan and the policy's. One that lists an object just before its deletion opens its violation anew.
  const scans = () => stack.metric('controller', 'bylaw_scans_total', { outcome: 'completed' });
  await waitFor('both scans', async () => (await scans()) >= 2);
});
afterAll(async () => {
  await connection?.close();
  await stack?.stop();
});

const streamOf = (namespace) => stream.filter(({ event }) => event.data.resource.namespace === namespace);
const told = (namespace) =>
  streamOf(namespace).map(({ event: { data } }) => `${data.transition} ${data.resource.name}`);
const bylaw = (args, env = {}) =>
  run([...BYLAW, ...args], { env: { ...stack.env, BYLAW_HISTORY_URL: url, ...env } });

async function all(route, query) {
  const items = [];
  for (let cursor = ''; cursor !== undefined;) {
    const headers = { authorization: `Bearer ${stack.plane.adminToken}` };
    const page = await (
      await fetch(`${url}/api/v1/${route}?limit=1000&${query}${cursor && `&cursor=${cursor}`}`, { headers })
    ).json();
    items.push(...page.items);
    cursor = page.next;
  }
  return items;
}

test('each transition is published once with its team and workload, and a rescan publishes nothing', async () => {
  const { kube } = stack;
  const namespace = await kube.namespace('audited', { team: 'web' });
  const expected = [];
  const then = (...news) => {
    expected.push(...news);
    return expect.poll(() => told(namespace).sort()).toEqual(expected.toSorted());
  };
  const {
    metadata: { uid },
  } = await kube.apply(configMap('parent', namespace, 'me'));
  const child = configMap('child', namespace);
  await kube.apply({
    ...child,
    metadata: {
      ...child.metadata,
      ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid }],
    },
  });
  await then('opened child');
  expect(streamOf(namespace)[0]).toMatchObject({
    topic: `opened.high.${namespace}`,
    event: {
      type: 'io.bylaw.violation.opened',
      data: { team: 'web', workload: { kind: 'ConfigMap', name: 'parent' } },
    },
  });
  await kube.patch('ConfigMap', 'child', namespace, { data: { note: 'other' } });
  await then('changed child');
  await kube.apply(['deleted', 'excused'].map((name) => configMap(name, namespace)));
  await then('opened deleted', 'opened excused');
  await kube.delete('ConfigMap', 'deleted', namespace);
  await then('resolved deleted');
  await kube.apply(exceptionOf('owned', 'excused', namespace));
  await then('excepted excused', 'resolved excused');

  expect(await stack.bylaw('scan', '--wait')).toMatchObject({ code: 0 });
  // What the scan published would arrive before this does.
  await kube.patch('ConfigMap', 'child', namespace, { metadata: { labels: { owner: 'me' } } });
  await then('resolved child');
  for (const { event } of streamOf(namespace)) expect(transitionSchema().parse(event)).toEqual(event);

  const listed = async () =>
    JSON.parse((await bylaw(['history', '--namespace', namespace, '--output-format', 'json'])).stdout);
  await expect
    .poll(async () => (await listed()).map(({ id }) => id).sort())
    .toEqual(
      streamOf(namespace)
        .map(({ event }) => event.id)
        .sort(),
    );
  expect((await bylaw(['history', '-n', namespace, '-o', 'csv', '--limit', '1'])).stdout).toMatch(
    /^time,transition,.*\n.*,resolved,/,
  );
});

test('a caller sees only their namespace, and the printed rollout denies in clean namespaces only', async () => {
  const { kube } = stack;
  const [dirty, clean] = [await kube.namespace('rolled'), await kube.namespace('rolled')];
  await kube.applyPolicy(auditedPolicy('rolled', 'rolled-*'));
  await kube.apply(configMap('bad', dirty));
  await expect.poll(() => all('violations', `namespace=${dirty}`)).toHaveLength(1);

  const { stdout } = await bylaw(['rollout', 'rolled']);
  expect(stdout).toMatch(new RegExp(`# │ ${dirty} +│ ConfigMap/bad`));
  expect(await kube.kubectl(['apply', '-f', '-'], stdout)).toMatchObject({ code: 0 });
  await expect
    .poll(() =>
      kube.apply(configMap('bad', clean), { dryRun: true }).then(
        () => 'allowed',
        () => 'denied',
      ),
    )
    .toBe('denied');
  await expect(kube.apply(configMap('bad', clean))).rejects.toThrow('denied');
  await kube.apply(configMap('also-bad', dirty));

  const seenWith = async (token) =>
    JSON.parse((await bylaw(['history', '-o', 'json'], { BYLAW_HISTORY_TOKEN: token })).stdout);
  const token = await namespaceViewer(kube, clean);
  await expect
    .poll(() => seenWith(token))
    .toMatchObject([
      {
        data: { transition: 'denied', resource: { namespace: clean }, denial: { user: 'kubernetes-admin' } },
      },
    ]);
  expect(await bylaw(['history'], { BYLAW_HISTORY_TOKEN: 'forged' })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('does not accept'),
  });
});

test('a route from the ConfigMap, with its URL in the Secret, gets one message for a team', async () => {
  const received = [];
  const target = createServer(
    (request, response) => void readJson(request).then((body) => received.push(body) && response.end()),
  );
  await once(target.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void target.close().closeAllConnections());
  const metadata = { namespace: 'bylaw', name: 'bylaw-notifications' };
  const config = 'groupWait: 8s\ntargets: {hook: {type: webhook}}\nroutes: [{target: hook, teams: [told]}]';
  const stringData = { 'hook.url': `http://127.0.0.1:${target.address().port}`, 'hook.signing-key': 'key' };
  await stack.kube.apply([
    { apiVersion: 'v1', kind: 'Secret', metadata, stringData },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { 'config.yaml': config } },
  ]);
  const namespace = await stack.kube.namespace('audited', { team: 'told' });
  await stack.kube.apply(['a', 'b', 'c'].map((name) => configMap(name, namespace)));
  await expect.poll(() => received).toMatchObject([{ data: { team: 'told', groups: [{ count: 3 }] } }]);
});

test('killed with its database during a burst, with messages lost, repeated and reordered, history ends equal to the cluster', async () => {
  const { kube } = stack;
  const namespace = await kube.namespace('audited');
  const names = Array.from({ length: 150 }, (_, index) => `item-${index}`);
  const inCluster = async () =>
    (await kube.list('NamespacedPolicyViolation', namespace)).map(({ metadata }) => metadata.uid).sort();
  const burst = kube.apply(names.map((name) => configMap(name, namespace)));
  await expect
    .poll(async () => (await all('violations', `namespace=${namespace}`)).length)
    .toBeGreaterThan(10);
  await Promise.all([
    postgres.server.stop('SIGQUIT'),
    stack.process('history').kill(),
    stack.process('violation-writer').kill(),
  ]);
  await burst;
  await expect.poll(inCluster).toHaveLength(150);
  for (const name of names.slice(0, 30)) await kube.delete('ConfigMap', name, namespace);
  await kube.apply(names.slice(30, 60).map((name) => configMap(name, namespace, 'me')));
  // The stream itself loses nothing, although one of the writers was killed.
  await expect.poll(() => new Set(told(namespace)).size).toBe(210);

  await channel.purgeQueue(HISTORY_QUEUE);
  const kept = streamOf(namespace).filter((_, index) => index % 3 > 0);
  for (const { event } of [...kept.toReversed(), ...kept])
    channel.sendToQueue(HISTORY_QUEUE, Buffer.from(JSON.stringify(event)));
  await channel.waitForConfirms();
  await Promise.all([stack.process('history').start(), postgres.server.start()]);

  const open = async () => (await all('violations', `namespace=${namespace}`)).map(({ id }) => id).sort();
  await expect.poll(inCluster).toHaveLength(90);
  await expect.poll(async () => (await open()).join() === (await inCluster()).join()).toBe(true);
  // The killed writer's results can come after their resource is deleted, and open a second violation for a moment.
  const stored = (await all('transitions', `namespace=${namespace}`)).map(
    ({ data: { transition, violation } }) =>
      `${violation.uid} ${transition === 'changed' ? violation.resourceVersion : transition}`,
  );
  expect(stored).toHaveLength(new Set(stored).size);
  await expect.poll(() => all('workloads', `namespace=${namespace}`)).toHaveLength(90);
});

test('while only its database is away, history holds its messages and parks none', async () => {
  const namespace = await stack.kube.namespace('audited');
  await postgres.server.stop('SIGQUIT');
  await stack.kube.apply(configMap('late', namespace));
  await expect.poll(() => stack.metric('history', 'bylaw_messages_paused')).toBeGreaterThan(0);
  expect((await bylaw(['history'])).stderr).toContain('database is out of reach');
  await postgres.server.start();
  await expect.poll(() => all('violations', `namespace=${namespace}`)).toHaveLength(1);
  expect(await stack.metric('history', 'bylaw_messages_total', { outcome: 'parked' })).toBe(0);
});
