import { KeyStoreError } from '@bylaw/messaging';
import { expect, test, vi } from 'vitest';
import { withMemory } from './memory.ts';

const request = { policy: { kind: 'ClusterPolicy', name: 'copy' }, trigger: { uid: 'uid' } };
const leased = async () => ({});

test.each([
  ['kept its lease', 0, { acquire: leased, release: async () => true }],
  ['outlasted its lease', 1, { acquire: leased, release: async () => false }],
  ['had no Redis', 1, { acquire: () => Promise.reject(new KeyStoreError('down')) }],
])('work that %s asks for %i scans', async (_what, scans, keys) => {
  const [raise, work] = [vi.fn(), vi.fn(async () => {})];
  await withMemory({ keys, alarm: { raise } }, request, work);
  expect([work.mock.calls.length, raise.mock.calls.length]).toEqual([1, scans]);
});
