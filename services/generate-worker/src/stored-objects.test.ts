import { ApiError } from '@bylaw/cluster';
import { expect, test } from 'vitest';
import { locate } from './stored-objects.ts';

test('an object is found although the version in its reference is no longer served', async () => {
  const team = { apiVersion: 'example.com/v1', kind: 'Team', metadata: { name: 'shop', uid: 'u1' } };
  const resources = [{ group: 'example.com', version: 'v1', kind: 'Team', resource: 'teams' }];
  const cluster = {
    discovery: { resources, resolve: async () => undefined },
    api: {
      request: async () => ({}),
      find: async ({ version, name }) => (version === 'v1' && name === 'shop' ? team : undefined),
    },
  };
  const reference = { apiVersion: 'example.com/v1beta1', kind: 'Team', name: 'shop', uid: 'u1' };
  expect(await locate(cluster, reference)).toBe(team);
  expect(await locate(cluster, { ...reference, apiVersion: 'other.example.com/v1' })).toBeUndefined();
});

test('an object whose kind has left discovery counts as gone only if the server says that the kind is', async () => {
  const reference = { apiVersion: 'example.com/v1', kind: 'Team', name: 'shop', uid: 'u1' };
  const among = (documents) => {
    const request = async ({ path }) => {
      const answer = documents[path] ?? new ApiError('not-found', 'not found', 404);
      if (answer instanceof Error) throw answer;
      return answer;
    };
    return locate(
      { discovery: { resources: [], resolve: async () => undefined }, api: { request } },
      reference,
    );
  };
  const serving = (answer) =>
    among({ '/apis/example.com': { versions: [{ version: 'v1' }] }, '/apis/example.com/v1': answer });

  await expect(serving(new ApiError('outage', 'service unavailable', 503))).rejects.toThrow('unavailable');
  await expect(serving({ resources: [{ name: 'teams', kind: 'Team' }] })).rejects.toThrow(
    'not yet in discovery',
  );
  expect(await serving({ resources: [{ name: 'clubs', kind: 'Club' }] })).toBeUndefined();
  expect(await among({})).toBeUndefined();
});
