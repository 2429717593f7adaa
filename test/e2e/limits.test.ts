// The limits of policies and rules, in the built command with a 256 MB heap. Those of reviews are in admission.test.ts.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { validating } from '../../packages/engine/src/cel/cel.fixture.ts';
import { podPolicy } from '../../packages/engine/src/classic/classic.fixture.ts';
import { pod } from '../../packages/engine/src/engine.fixture.ts';
import { AS_IN_A_POD, BYLAW, run } from '../harness/index.ts';

async function apply(policy: object | string, spec: object = {}) {
  const folder = mkdtempSync(`${tmpdir()}/bylaw-limits-`);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(`${folder}/policy.yaml`, typeof policy === 'string' ? policy : JSON.stringify(policy));
  writeFileSync(`${folder}/pod.json`, JSON.stringify(pod({ containers: [], ...spec })));
  const { stdout, stderr } = await run([...BYLAW, 'apply', 'policy.yaml', '-r', 'pod.json'], {
    cwd: folder,
    env: AS_IN_A_POD,
  });
  return stdout + stderr;
}

const deny = (key: string) => ({ deny: { conditions: [{ key, operator: 'Equals', value: 'never' }] } });
const jmesPath = (expression: string) =>
  podPolicy({ validate: deny(`{{ request.object.spec | ${expression} }}`) });
const cel = (expression: string) => validating(`cel.bind(spec, object.spec, ${expression})`);
const list = 'request.object.spec.items';
const items = Array(2_000).fill(1);
const doubling = Array.from({ length: 40 }, (_, level) => `- &a${level + 1} [*a${level}, *a${level}]`);
const dense = (copies: number) => ({ seed: 'a'.repeat(copies), text: '{},'.repeat(30_000) });
const long = (copies: number) => ({ seed: 'a'.repeat(copies), text: 'ā'.repeat(100_000) });
const DENSE_TEXT = "'[' + spec.seed.replace('a', spec.text) + '1]'";
const WORK = /exceeded the limit of (2,000,000 evaluation steps|1,000 milliseconds)/;

test.each([
  ['a large policy', podPolicy({ validate: { message: 'x'.repeat(4e6), deny: {} } }), {}, /3,145,728 bytes/],
  ['a deep policy', `a: ${'['.repeat(1e5)}${']'.repeat(1e5)}`, {}, /200/],
  [
    'a long text with many aliases',
    `- &a ${'x'.repeat(900_000)}\n${'- *a\n'.repeat(8_000)}`,
    {},
    /limit.*bytes/,
  ],
  ['many keys', Array.from({ length: 2e6 }, (_, index) => `k${index}: v`).join('\n'), {}, /1,000,000/],
  ['aliases that double', `- &a0 1\n${doubling.join('\n')}`, {}, /1,000,000 keys and values/],
  [
    'a large context',
    podPolicy({
      context: [{ name: 'all', variable: { jmesPath: list } }],
      validate: deny('{{ length(all) }}'),
    }),
    { items: ['x'.repeat(2.2e6)] },
    /2,097,152 bytes of context/,
  ],
  [
    'nested loops',
    podPolicy({ validate: { foreach: [{ list, foreach: [{ list, ...deny('{{ element }}') }] }] } }),
    { items },
    WORK,
  ],
  [
    'a loop of failures',
    cel('spec.items.all(a, spec.items.all(b, double(object.kind) > 1.0 || true))'),
    { items },
    WORK,
  ],
  ['dense JSON', cel(`size(json.unmarshal(${DENSE_TEXT})) > 0`), dense(70), WORK],
  ['dense YAML', cel(`size(yaml.parse(${DENSE_TEXT})) > 0`), dense(40), WORK],
  ['a long text, split', jmesPath("length(split(replace_all(seed, 'a', text), ''))"), long(150), WORK],
  ['a long text, reversed', jmesPath("length(reverse(replace_all(seed, 'a', text)))"), long(100), WORK],
  [
    'a regular expression of many repeats',
    jmesPath("regex_match(text, 'a')"),
    { text: 'a{1000}'.repeat(1_300) },
    /20,000 instructions/,
  ],
])('%s ends at a named limit', async (_, policy, spec, limit) => {
  expect(await apply(policy, spec)).toMatch(limit);
});

test('a long part that nearly matches everywhere is searched for to the end', async () => {
  const half = 'a'.repeat(150_000);
  const spec = { text: 'a'.repeat(600_000), part: `${half}b${half}` };
  expect(await apply(cel('!spec.text.contains(spec.part)'), spec)).toContain('pass: 1');
});
