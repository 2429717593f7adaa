import { afterEach, expect, it, vi } from 'vitest';
import { Commits } from './commits.ts';

const TIMEOUT_MS = 60_000;
const TYPE = { group: '', version: 'v1', kind: 'ConfigMap', resource: 'configmaps', namespaced: true };

afterEach(() => vi.restoreAllMocks());

it('answers a backlog of refused creates from one list, but lists again for a request that came after it', async () => {
  const stored = [];
  let lists = 0;
  const api = {
    get: async () => ({ metadata: { uid: 'another' } }),
    listPage: async () => (lists++, { items: [...stored] }),
  };
  const commits = new Commits(
    { api, discovery: { resolve: async () => TYPE, resources: [TYPE] } },
    TIMEOUT_MS,
  );
  const wasRefused = (uid, ageMs) => {
    const object = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name: uid, uid };
    return commits.wasRefused({ operation: 'CREATE', object }, { ageMs });
  };
  for (let index = 0; index <= 100; index++) expect(await wasRefused(`a${index}`, 2 * TIMEOUT_MS)).toBe(true);
  expect(lists).toBe(1);

  vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 5_000);
  expect(await wasRefused('b', 2 * TIMEOUT_MS)).toBe(true);
  expect(lists).toBe(1);

  stored.push({ metadata: { uid: 'slow' } });
  expect(await wasRefused('slow', TIMEOUT_MS + 1_000)).toBe(false);
  expect(lists).toBe(2);
});
