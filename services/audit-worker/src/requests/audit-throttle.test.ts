import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { AuditThrottle } from './audit-throttle.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const lasting = (milliseconds) => () => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** A throttle that has seen one quick read, and then some that took `readMs`. */
async function afterReadsOf(readMs, maxAuditDelay = 15_000) {
  const throttle = new AuditThrottle({ concurrency: 16, maxAuditDelay }, { gauge: () => {} });
  for (const milliseconds of [2, ...Array(8).fill(readMs)]) {
    void throttle.read('pods', 0, lasting(milliseconds));
    await vi.runAllTimersAsync();
  }
  return throttle;
}

/** How many of 16 reads start at once. */
async function startedAtOnce(throttle, ageMs = 0) {
  let started = 0;
  for (let read = 0; read < 16; read++) void throttle.read('pods', ageMs, () => new Promise(() => started++));
  await vi.advanceTimersByTimeAsync(0);
  return started;
}

test.each([
  ['a busy server holds recent requests back', { readMs: 20, ageMs: 14_000 }, 1],
  ['a quick one does not', { readMs: 10, ageMs: 0 }, 16],
  ['an old request is not held back', { readMs: 20, ageMs: 15_000 }, 16],
  ['none is if the delay is 0', { readMs: 20, ageMs: 0, delay: 0 }, 16],
])('%s', async (_name, { readMs, ageMs, delay }, expected) => {
  expect(await startedAtOnce(await afterReadsOf(readMs, delay), ageMs)).toBe(expected);
});

test('at a limit of one, a rest follows each slow read', async () => {
  const throttle = await afterReadsOf(20);
  const since = Date.now();
  const starts = [];
  for (let read = 0; read < 3; read++)
    void throttle.read('pods', 0, () => (starts.push(Date.now() - since), lasting(20)()));
  await vi.runAllTimersAsync();
  expect(starts).toEqual([0, 60, 120]);
});

test('no audit is held back during a page of a scan, or between its pages', async () => {
  const throttle = await afterReadsOf(20);
  void throttle.whileScanning(lasting(5_000));
  await vi.advanceTimersByTimeAsync(4_000);
  expect(await startedAtOnce(throttle)).toBe(16);
  await vi.advanceTimersByTimeAsync(2_500);
  expect(await startedAtOnce(throttle)).toBe(16);
  await vi.advanceTimersByTimeAsync(1_000);
  expect(await startedAtOnce(throttle)).toBe(1);
});
