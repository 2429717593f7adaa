import { expect, it } from 'vitest';
import { FormatError } from './format-error.ts';
import { LimitError, Meter } from './meter.ts';
import { randomMatch } from './random-match.ts';
import { compileRegex } from './regex.ts';

it('does not backtrack', () => {
  expect(compileRegex('^(a+)+$').test(`${'a'.repeat(50_000)}!`)).toBe(false);
});

it('finds no empty match right after another match', () => {
  const found = compileRegex('x*').findAll('axxb');
  expect(found.map(({ start, end }) => [start, end])).toEqual([
    [0, 0],
    [1, 3],
    [4, 4],
  ]);
});

it('expands numbered and named groups, and leaves unknown ones empty', () => {
  const regex = compileRegex('(?P<user>\\w+)@(\\w+)');
  const expanded = regex.replaceAll('ann@lab', (match) =>
    regex.expand('${2}/$user $$ [$7$constructor]', match),
  );
  expect(expanded).toBe('lab/ann $ []');
});

it.each(['(', '(?<=a)b', '(a)\\1', 'a{1001}'])('refuses %s', (source) => {
  expect(() => compileRegex(source)).toThrow(FormatError);
});

it('refuses an expression that is too large, and charges for long text', () => {
  expect(() => compileRegex('[ab]{1000}'.repeat(30))).toThrow(LimitError);
  expect(() => new Meter(1_000).run((text) => compileRegex('z').test(text), 'a'.repeat(100_000))).toThrow(
    LimitError,
  );
});

it.each(['[0-9a-f]{12}', 'pre-(red|blue)+-\\d{2,4}', '[^a-z]{5}.?', '(?i)ab*', '^\\p{Greek}{3}$'])(
  'makes random text that matches %s',
  (source) => {
    for (let turn = 0; turn < 30; turn++)
      expect(compileRegex(`^(?:${source})$`).test(randomMatch(source))).toBe(true);
  },
);

it('makes other text each time, but the same when a meter repeats its work', () => {
  const meter = new Meter(100_000);
  const first = meter.run(randomMatch, '[a-z]{24}');
  expect(meter.run(randomMatch, '[a-z]{24}')).toBe(first);
  expect(randomMatch('[a-z]{24}')).not.toBe(first);
});

it('tells a far too large expression from one that only looks so', () => {
  for (const source of ['a{1000}'.repeat(2_300), `(${'ab'.repeat(1_000)}){1000}`]) {
    expect(() => compileRegex(source)).toThrow('20,000 instructions');
  }
  for (const source of [`[${'a{1000}'.repeat(200)}]`, '\\x{1000}'.repeat(200), 'a\\{1000}'.repeat(200)]) {
    expect(compileRegex(source).test('')).toBe(false);
  }
});

it('keeps only a few very large expressions', () => {
  const large = (serial) => compileRegex(`${serial}${'a{1000}'.repeat(15)}`);
  const first = large(0);
  expect(large(0) === first).toBe(true);
  for (let serial = 1; serial <= 20; serial++) large(serial);
  expect(large(0) === first).toBe(false);
});
