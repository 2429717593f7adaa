import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Attempt, Rule } from '@bylaw/engine';
import { afterEach, expect, it, vi } from 'vitest';
import { ThreadShares } from './thread-shares.ts';

afterEach(() => vi.restoreAllMocks());

/** A thread that two namespaces share, on a clock that only the rules move. */
function sharedThread() {
  let now = 1;
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  const shares = new ThreadShares();
  shares.schedulerFor('other');
  const events: string[] = [];
  const request = async (name: string, rule: Rule, milliseconds: number, status: string) =>
    shares.schedulerFor('slow')(rule, (refusal) => {
      events.push(`${name} ${refusal ? 'is refused' : 'runs'}`);
      if (!refusal) now += milliseconds;
      return { outcome: { status: refusal ? 'error' : status } } as Attempt;
    });
  return { events, request };
}

const [expensive, cheap] = [{} as Rule, {} as Rule];

it('refuses the requests that wait for a rule that is slow to fail, before the thread rests', async () => {
  const { events, request } = sharedThread();
  await request('first', expensive, 500, 'error');
  const second = request('second', expensive, 500, 'error');
  const rest = [request('third', cheap, 1, 'fail'), request('fourth', expensive, 500, 'error')];

  await second;
  await nextTurn();
  expect(events).toEqual(['first runs', 'second runs', 'fourth is refused']);
  await Promise.all(rest);
  expect(events.slice(3)).toEqual(['third runs']);
});

it.each([
  ['is slow to give a verdict', 500, 'fail'],
  ['fails before they have waited long', 100, 'error'],
])('runs the requests that wait for a rule that %s', async (_, milliseconds, status) => {
  const { events, request } = sharedThread();
  await Promise.all(
    ['first', 'second', 'third'].map((name) => request(name, expensive, milliseconds, status)),
  );
  expect(events).toEqual(['first runs', 'second runs', 'third runs']);
});
