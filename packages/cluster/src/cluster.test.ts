// Faults that a real API server will not show on demand. The end-to-end tests cover the rest.
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { Cluster, isAllowed, objectPath, WELL_KNOWN } from './index.ts';

const WAIT = { timeout: 20_000, interval: 20 };
const address = { ...WELL_KNOWN.configMaps, namespace: 'shop', name: 'a' };
const item = (name, resourceVersion) => ({ metadata: { name, namespace: 'shop', resourceVersion } });
const line = (type, object) => `${JSON.stringify({ type, object })}\n`;

async function mockCluster(handle) {
  const server = createServer((request, response) => {
    const reply = (status, body, headers) =>
      response
        .writeHead(status, { 'content-type': 'application/json', ...headers })
        .end(JSON.stringify(body));
    handle({ request, response, reply, query: new URL(request.url, 'http://mock').searchParams });
  });
  let connections = 0;
  await once(server.on('connection', () => connections++).listen(0, '127.0.0.1'), 'listening');
  const folder = await mkdtemp(`${tmpdir()}/bylaw-cluster-`);
  const setToken = (token) =>
    writeFile(
      `${folder}/config`,
      JSON.stringify({
        clusters: [
          {
            name: 'c',
            cluster: {
              server: `http://127.0.0.1:${server.address().port}`,
              'insecure-skip-tls-verify': true,
            },
          },
        ],
        users: [{ name: 'u', user: { token } }],
        contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
        'current-context': 'x',
      }),
    );
  await setToken('first');
  const cluster = new Cluster({ kubeconfig: `${folder}/config` });
  onTestFinished(async () => {
    cluster.stop();
    server.closeAllConnections();
    server.close();
    await rm(folder, { recursive: true });
  });
  return { cluster, api: cluster.api, setToken, connections: () => connections };
}

test.each(['..', '.', 'a/b', 'a%2Fb', ''])('the name %j cannot change a path', (name) => {
  expect(() => objectPath({ ...address, name })).toThrow('cannot be a name');
});

test('other names are escaped', () => {
  expect(objectPath({ ...address, name: 'a?b#c d' })).toBe(
    '/api/v1/namespaces/shop/configmaps/a%3Fb%23c%20d',
  );
});

test('requests share a connection, and a 429 is repeated', async () => {
  let calls = 0;
  const { api, connections } = await mockCluster(({ reply }) =>
    ++calls < 3 ? reply(429, {}, { 'retry-after': '0' }) : reply(200, { kind: 'ConfigMap' }),
  );
  expect(await api.get(address)).toEqual({ kind: 'ConfigMap' });
  expect([calls, connections()]).toEqual([3, 1]);
});

/** Carries out the second request, and fails to say so. Gives how often it arrived, and the outcome. */
async function withLostAnswer(send, lose = ({ request }) => request.socket.resetAndDestroy()) {
  let calls = 0;
  const { api } = await mockCluster((call) =>
    call.request.resume().on('end', () => (++calls === 2 ? lose(call) : call.reply(200, {}))),
  );
  await api.get(address);
  const outcome = await send(api).then(
    () => 'ok',
    ({ code }) => code,
  );
  return { arrived: calls - 1, outcome };
}

const WRITES = {
  patch: (api) => api.patch(address, [{ op: 'add', path: '/list/-', value: 1 }], { type: 'json' }),
  create: (api) => api.create(address, { metadata: { generateName: 'a-' } }),
  update: (api) => api.update(address, item('a', '1')),
  delete: (api) => api.delete(address),
};

test.each(Object.entries(WRITES))('%s is not sent again when its answer is lost', async (_, write) => {
  expect(await withLostAnswer(write)).toEqual({ arrived: 1, outcome: 'outage' });
  const timeOut = ({ reply }) => reply(504, {}, { 'retry-after': '0' });
  expect(await withLostAnswer(write, timeOut)).toEqual({ arrived: 1, outcome: 'outage' });
});

test.each([
  ['a read', (api) => api.get(address), undefined],
  ['an access review', (api) => isAllowed(api, 'self', { verb: 'get' }), undefined],
  ['a write that was turned away', WRITES.patch, ({ reply }) => reply(429, {}, { 'retry-after': '0' })],
])('%s is sent again, since it changed nothing', async (_, send, lose) => {
  expect(await withLostAnswer(send, lose)).toEqual({ arrived: 2, outcome: 'ok' });
});

test('a rotated token is read once the old one is rejected', async () => {
  let valid = 'first';
  const { api, setToken } = await mockCluster(({ request, reply }) =>
    reply(request.headers.authorization === `Bearer ${valid}` ? 200 : 401, { ok: true }),
  );
  await api.get(address);
  await setToken((valid = 'second'));
  await expect.poll(() => api.get(address), WAIT).toEqual({ ok: true });
});

test.each([
  [503, undefined, 'outage'],
  [500, undefined, 'failed'],
  [403, undefined, 'forbidden'],
  [409, 'AlreadyExists', 'already-exists'],
  [409, 'Conflict', 'conflict'],
  [422, undefined, 'invalid'],
])('the status %s %s is %s', async (status, reason, code) => {
  const { api } = await mockCluster(({ reply }) => reply(status, { reason, message: 'why' }));
  await expect(api.get(address)).rejects.toMatchObject({ code, message: 'why' });
});

test('an answer that stalls half way is an outage', async () => {
  const { api } = await mockCluster(({ response }) => response.write('{'));
  await expect(api.get(address, { timeoutMs: 100 })).rejects.toMatchObject({ code: 'outage' });
});

test('an expired watch lists again, and tells of what went meanwhile despite a throwing listener', async () => {
  const lists = [[item('a', '1'), item('b', '2')], [item('b', '2')]];
  const { cluster } = await mockCluster(({ query, reply, response }) => {
    if (!query.has('watch'))
      return reply(200, { kind: 'ConfigMapList', metadata: { resourceVersion: '2' }, items: lists.shift() });
    if (lists.length > 0) response.end(line('ERROR', { code: 410 }));
  });
  const cache = cluster.watch(WELL_KNOWN.configMaps);
  const changes = [];
  cache.onChange(() => {
    throw new Error('a faulty listener');
  });
  cache.onChange(({ previous, current }) =>
    changes.push(`${previous?.metadata.name}>${current?.metadata.name}`),
  );
  await expect.poll(() => changes, WAIT).toEqual(['undefined>a', 'undefined>b', 'a>undefined']);
  expect(cache.list()).toMatchObject([{ apiVersion: 'v1', kind: 'ConfigMap' }]);
});

test('a watch that falls silent is resumed from its last bookmark', async () => {
  const versions = [];
  const { cluster } = await mockCluster(({ query, reply, response }) => {
    if (!query.has('watch'))
      return reply(200, { kind: 'ConfigMapList', metadata: { resourceVersion: '1' }, items: [] });
    versions.push(query.get('resourceVersion'));
    const bookmark = line('BOOKMARK', { metadata: { resourceVersion: '9' } });
    response.write(bookmark.slice(0, 10));
    response.write(bookmark.slice(10));
  });
  cluster.watch(WELL_KNOWN.configMaps, { idleMs: 200 });
  await expect.poll(() => [...new Set(versions)], WAIT).toEqual(['1', '9']);
});

test.each([
  ['starts again from a list if the server sends no bookmarks', '', ['1', '2', '3']],
  [
    'is resumed if the server has sent a bookmark for another kind',
    line('BOOKMARK', { metadata: { resourceVersion: '9' } }),
    ['1', '1', '1'],
  ],
])('a watch that brings nothing %s', async (_name, sentForNamespaces, expected) => {
  const versions = [];
  let lists = 0;
  const { cluster } = await mockCluster(({ request, query, reply, response }) => {
    const isQuiet = request.url.includes('/configmaps');
    if (!query.has('watch'))
      return reply(200, {
        kind: 'List',
        metadata: { resourceVersion: `${isQuiet ? ++lists : 1}` },
        items: [],
      });
    if (isQuiet) versions.push(query.get('resourceVersion'));
    response.flushHeaders();
    if (!isQuiet) response.write(sentForNamespaces);
  });
  cluster.watch(WELL_KNOWN.namespaces);
  cluster.watch(WELL_KNOWN.configMaps, { idleMs: 1_000 });
  await expect.poll(() => versions.slice(0, 3), WAIT).toEqual(expected);
});
