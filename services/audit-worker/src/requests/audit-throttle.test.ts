import { expect, onTestFinished, test, vi } from 'vitest';
import { AuditThrottle } from './audit-throttle.ts';

/** How many of 16 audits of this age start at once, after a quick read and then some that took `readMs`. */
async function startedAtOnce({ readMs, ageMs, maxAuditDelay = 30_000 }) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const throttle = new AuditThrottle({ concurrency: 16, maxAuditDelay }, { gauge: () => {} });
  for (const milliseconds of [2, ...Array(8).fill(readMs)]) {
    const find = () => new Promise((resolve) => setTimeout(resolve, milliseconds));
    void throttle.timing({ find }).find({ resource: 'pods' });
    await vi.advanceTimersByTimeAsync(milliseconds);
  }
  let started = 0;
  for (let audit = 0; audit < 16; audit++) void throttle.run(() => new Promise(() => started++), ageMs);
  await vi.advanceTimersByTimeAsync(0);
  return started;
}

test.each([
  ['a busy server holds recent requests back', { readMs: 20, ageMs: 29_000 }, 1],
  ['a quick one does not', { readMs: 10, ageMs: 0 }, 16],
  ['an old request is not held back', { readMs: 20, ageMs: 30_000 }, 16],
  ['none is if the delay is 0', { readMs: 20, ageMs: 0, maxAuditDelay: 0 }, 16],
])('%s', async (_name, circumstances, expected) => {
  expect(await startedAtOnce(circumstances)).toBe(expected);
});
