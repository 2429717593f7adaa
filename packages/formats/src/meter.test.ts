import { expect, it } from 'vitest';
import { Meter, spend } from './meter.ts';

it('ends work that is charged nothing, by the time that it computes', () => {
  const endless = () => {
    for (;;) spend(0);
  };
  expect(() => new Meter(1, 20).run(endless, null)).toThrow('20 milliseconds of computing');
});

it('does not count the time that the process stands still', () => {
  const frozen = () => {
    for (let turn = 0; turn < 4; turn++) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
      for (let charge = 0; charge < 100; charge++) spend(0);
    }
    return 'done';
  };
  expect(new Meter(1, 300).run(frozen, null)).toBe('done');
});

it('ends work at its deadline, however much of its budget is left', () => {
  const endless = () => {
    for (;;) spend(0);
  };
  const meter = new Meter(1, Infinity, performance.now() + 20);
  expect(() => meter.run(endless, null)).toThrow('the time limit of the request');
});
