import { search as standardSearch } from '@jmespath-community/jmespath';
import { LimitError, Meter } from '@bylaw/formats';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compileJmesPath, JmesPathError, JmesPathSyntaxError, search, UnknownKeyError } from './index.ts';

const shop = {
  name: 'cart',
  owner: null,
  ports: [{ port: 80, tls: false }, { port: 443 }],
  labels: { 'a/b': 'c' },
};

describe('a key that an object lacks', () => {
  it.each([
    'size',
    'size.unit',
    'size[0]',
    'ports[1].tls',
    '(size)',
    'name && size',
    'labels.constructor',
    'labels.__proto__',
  ])('is an error in %s', (expression) => expect(() => search(expression, shop)).toThrow(UnknownKeyError));

  it.each([
    ["size || 'none'", 'none'],
    ['size == `null`', true],
    ['!size', true],
    ['ports[].tls', [false]],
    ['size[?port]', null],
    ['[size, name]', [null, 'cart']],
    ['size | type(@)', 'null'],
    ['owner.team', null],
    ['keys(size)[]', null],
  ])('is null in %s', (expression, result) => expect(search(expression, shop)).toEqual(result));

  it('is named in the error', () => {
    expect(() => search('labels.team.lead', shop)).toThrow('Unknown key "team" in path');
  });
});

it('keeps __proto__ an ordinary key in what it builds', () => {
  for (const expression of [
    '{__proto__: name}',
    "object_from_lists(['__proto__'], [name])",
    'merge(parse_json(\'{"__proto__": "cart"}\'))',
    "items([name], '__proto__', '__proto__')[0]",
  ]) {
    expect(JSON.stringify(search(expression, shop))).toBe('{"__proto__":"cart"}');
  }
});

it('asks a root only for the names that it reaches', () => {
  const asked = [];
  const root = { get: (name) => (asked.push(name), shop[name]), all: () => shop };
  const expression = compileJmesPath('ports[?port > `80`].port || labels');
  expect(expression.evaluate(root)).toEqual([443]);
  expect(asked).toEqual(['ports']);
  expect(expression.names).toEqual(['ports', 'labels']);
});

it('says where the syntax is wrong', () => {
  expect(() => compileJmesPath('labels.app-name')).toThrow(
    /"-" \(put a key .* in double quotes\) at character 11/,
  );
});

describe('limits', () => {
  it.each(['('.repeat(50_000), '!'.repeat(50_000), `a${'.a'.repeat(50_000)}`, `a${'[]'.repeat(50_000)}`])(
    'refuse deep nesting (%#)',
    (expression) => expect(() => compileJmesPath(expression)).toThrow(/nested deeper than/),
  );

  it.each([
    `name${' | [@, @]'.repeat(60)} | to_string(@)`,
    `[name]${' | [@, @][]'.repeat(60)} || 'hidden'`,
    `name${" | join('', [@, @])".repeat(60)}`,
    `name${" | replace_all(@, '', @)".repeat(10)}`,
    `(name${' | [@, @]'.repeat(60)}) == (name${' | [@, @]'.repeat(60)})`,
  ])('stop work that doubles at each step (%#)', (expression) => {
    expect(() => new Meter(200_000).run((data) => search(expression, data), shop)).toThrow(LimitError);
  });

  it.each([
    'wide == twin',
    '!wide',
    'empties[]',
    'reverse(text)',
    "trim(text, 'a')",
    'parse_json(dense)',
    'parse_yaml(dense)',
  ])('charge %s for the size of its input', (expression) => {
    const wide = Object.fromEntries(Array.from({ length: 20_000 }, (_, index) => [`k${index}`, 1]));
    const [text, dense] = ['a'.repeat(10_000), `[${'{},'.repeat(700)}1]`];
    const large = { wide, twin: { ...wide }, empties: Array(5_000).fill([]), text, dense };
    expect(() => new Meter(2_800).run((data) => search(expression, data), large)).toThrow('steps');
  });
});

const key = fc.constantFrom('a', 'b', 'c');
const { value: data } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, true, false, 0, 1, 2.5, '', 'x', 'y'),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.record(
      { a: tie('value'), b: tie('value'), c: tie('value') },
      { requiredKeys: [], noNullPrototype: true },
    ),
  ),
}));

it('agrees with a standard implementation wherever it raises no error', () => {
  const join = (...parts) =>
    fc
      .tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part)))
      .map((texts) => texts.join(''));
  const { expression } = fc.letrec((tie) => {
    const inner = join('(', tie('expression'), ')');
    return {
      expression: fc.oneof(
        { maxDepth: 4 },
        fc.oneof(key, fc.constantFrom('@', '`1`', "'x'", '`[1, [2], null]`')),
        join(inner, '.', key),
        join(
          'to_array(',
          inner,
          ')',
          fc.constantFrom('[0]', '[-1]', '[1:]', '[::-1]', '[:-1:2]', '[*].a', '[].b[]', '[*][0]'),
        ),
        join(inner, fc.constantFrom('[*]', '[]', '.*', '.*.a')),
        join(inner, '[?', tie('expression'), ']', fc.constantFrom('', '.a')),
        join(
          tie('expression'),
          fc.constantFrom(' || ', ' && ', ' | ', ' == ', ' != ', ' < ', ' >= '),
          tie('expression'),
        ),
        join('!', inner),
        join('(to_array(@) | [', tie('expression'), ', ', tie('expression'), '])'),
        join('(to_array(@) | {k: ', tie('expression'), '})'),
        join(
          fc.constantFrom('type', 'length', 'keys', 'values', 'reverse', 'not_null', 'max', 'sort', 'abs'),
          inner,
        ),
      ),
    };
  });
  let compared = 0;
  fc.assert(
    fc.property(expression, data, (source, input) => {
      let result, expected;
      try {
        result = search(source, input);
      } catch (thrown) {
        expect(thrown).toBeInstanceOf(JmesPathError);
        return;
      }
      try {
        expected = standardSearch(input, source);
      } catch {
        // The dialect turns an error into null to the left of these.
        expect(source).toMatch(/\[\]|\[\?|\.\*/);
        return;
      }
      compared++;
      expect(result).toEqual(expected);
    }),
    { seed: 1, numRuns: 4_000 },
  );
  expect(compared).toBeGreaterThan(2_000);
});

it('compiles any text or gives a syntax error, and evaluates or gives its own error', () => {
  const pieces = [...'.*[]{}(),:@&|!<>=?`\'"\\ -01ab', '[?', '||', 'map(', 'sort_by(', '`{}`'];
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 8 }), data, (source, input) => {
      let expression;
      try {
        expression = compileJmesPath(source);
        expression.search(input);
      } catch (thrown) {
        expect(thrown).toBeInstanceOf(expression ? JmesPathError : JmesPathSyntaxError);
      }
    }),
    { seed: 1, numRuns: 5_000 },
  );
});
