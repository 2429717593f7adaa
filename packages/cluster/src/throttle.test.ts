import { expect, onTestFinished, test, vi } from 'vitest';
import { Throttle } from './throttle.ts';

const throttleOf = (concurrency) =>
  new Throttle({ concurrency, leastShare: 1 / 4, queuedMs: 50, backOff: 0.9 });

function observe(throttle, times, kindOfCall, milliseconds) {
  for (let call = 0; call < times; call++) throttle.observe(kindOfCall, milliseconds);
  return throttle.limit;
}

test('the limit falls to a quarter while calls are slower than before, and comes back', () => {
  const throttle = throttleOf(16);
  expect(observe(throttle, 1, 'get policyreports', 5)).toBe(16);
  expect(observe(throttle, 100, 'get policyreports', 80)).toBe(4);
  expect(observe(throttle, 4, 'get policyreports', 5)).toBe(5);
  expect(observe(throttle, 200, 'get policyreports', 5)).toBe(16);
});

test('a small concurrency keeps a whole share, and one quick call raises it by at most one', () => {
  const limitsOf = (concurrency) => {
    const throttle = throttleOf(concurrency);
    observe(throttle, 1, 'get pods', 5);
    return [observe(throttle, 100, 'get pods', 80), observe(throttle, 1, 'get pods', 5)];
  };
  expect(limitsOf(3)).toEqual([1, 2]);
  expect(limitsOf(5)).toEqual([2, 3]);
});

test('a server that is far away, or a kind of call that is always slow, lowers nothing', () => {
  const throttle = throttleOf(16);
  expect(observe(throttle, 100, 'get policyreports', 300)).toBe(16);
  expect(observe(throttle, 100, 'create policyreports', 900)).toBe(16);
  expect(observe(throttle, 100, 'get policyreports', 400)).toBe(4);
});

test('a concurrency of one still lets work go on', async () => {
  const throttle = throttleOf(1);
  observe(throttle, 1, 'get policyreports', 5);
  expect(observe(throttle, 100, 'get policyreports', 500)).toBe(1);
  await expect(throttle.run(() => Promise.reject(new Error('refused')))).rejects.toThrow('refused');
  await expect(throttle.run(async () => {})).resolves.toBeUndefined();
});

test('work waits for room, but no longer than a second, and is done once', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const throttle = throttleOf(1);
  const started = [];
  const finish = {};
  const writes = ['a', 'b', 'c'].map((name) =>
    throttle.run(() => new Promise((resolve) => (started.push(name), (finish[name] = resolve)))),
  );
  await vi.advanceTimersByTimeAsync(500);
  expect(started).toEqual(['a']);
  finish['a']();
  await vi.advanceTimersByTimeAsync(499);
  expect(started).toEqual(['a', 'b']);
  await vi.advanceTimersByTimeAsync(1);
  expect(started).toEqual(['a', 'b', 'c']);
  finish['b']();
  finish['c']();
  await Promise.all(writes);
  await vi.runAllTimersAsync();
  expect(started).toEqual(['a', 'b', 'c']);
});
