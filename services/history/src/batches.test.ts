import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Batches } from './batches.ts';

const AN_HOUR = 3_600_000;

function recording(gathering, stopping?) {
  const batches = [];
  const saver = new Batches(
    async (items) => {
      batches.push([...items]);
      if (items.includes('bad')) throw new Error('refused');
    },
    gathering,
    stopping,
  );
  return { batches, add: (item) => saver.add(item), flush: () => saver.flush() };
}

test('the first item does not wait, and those that trickle in after it wait until they are enough', async () => {
  const { batches, add } = recording({ intervalMs: AN_HOUR, enough: 3 });
  await add('a');
  const saving = [];
  for (const item of ['b', 'c', 'd']) {
    saving.push(add(item));
    // Timers fire in order, so a batch that was due at once has been saved by now.
    await sleep(5);
  }
  await Promise.all(saving);
  expect(batches).toEqual([['a'], ['b', 'c', 'd']]);
});

test('a batch that never fills is saved after the interval', async () => {
  const { batches, add } = recording({ intervalMs: 20, enough: 100 });
  await add('a');
  await Promise.all([add('b'), add('c')]);
  expect(batches).toEqual([['a'], ['b', 'c']]);
});

test('a flush saves what waits', async () => {
  const { batches, add, flush } = recording({ intervalMs: AN_HOUR, enough: 100 });
  await add('a');
  void add('b');
  await flush();
  expect(batches).toEqual([['a'], ['b']]);
});

test('a stop saves what waits, and nothing waits after it', async () => {
  const stop = new AbortController();
  const { batches, add } = recording({ intervalMs: AN_HOUR, enough: 100 }, stop.signal);
  await add('a');
  const saving = add('b');
  stop.abort();
  await saving;
  await add('c');
  expect(batches).toEqual([['a'], ['b'], ['c']]);
});

test('a failure reaches each item of its batch, and no later one', async () => {
  const { add } = recording({ intervalMs: AN_HOUR, enough: 2 });
  const outcomes = async (...items) => (await Promise.allSettled(items.map(add))).map(({ status }) => status);
  expect(await outcomes('a', 'bad')).toEqual(['rejected', 'rejected']);
  expect(await outcomes('b', 'c')).toEqual(['fulfilled', 'fulfilled']);
});
