import { expect, test } from 'vitest';
import { policy, requiring, startAdmission } from '../admission.fixture.ts';

const PATH = '/validate/policies';
const misspelt = policy('p', { validate: { ...requiring('a').validate, mesage: 'x' } });

test('a field that would be ignored refuses the policy, with its path', async () => {
  const admission = await startAdmission([]);
  expect((await admission.ask(PATH, policy('p', requiring('a')))).allowed).toBe(true);
  expect((await admission.ask(PATH, misspelt)).status.message).toContain(
    'spec.rules[0].validate.mesage: unknown',
  );
});

test('a broken policy that is already stored can still lose its finalizer', async () => {
  const admission = await startAdmission([]);
  const oldObject = { ...misspelt, metadata: { ...misspelt.metadata, finalizers: ['example.com/hold'] } };
  expect((await admission.ask(PATH, misspelt, { operation: 'UPDATE', oldObject })).allowed).toBe(true);
});

test('an oversized policy is refused with the limit', async () => {
  const admission = await startAdmission([]);
  const { status } = await admission.ask(PATH, policy('p', requiring('a'.repeat(2 ** 21))));
  expect(status.message).toContain('limit of 3,145,728 bytes');
});

test('a policy whose regular expressions take too long to compile is refused with the limit', async () => {
  const admission = await startAdmission([]);
  const expressions = Array.from({ length: 300 }, (_, serial) => ({
    expression: `object.kind.matches('${serial}${'a{1000}'.repeat(15)}')`,
  }));
  const { status } = await admission.ask(PATH, policy('p', { validate: { cel: { expressions } } }));
  expect(status.message).toContain('limit of 2,000,000 evaluation steps');
});

test('an exception that will not count is saved with a warning', async () => {
  const admission = await startAdmission([], { environment: { BYLAW_EXCEPTION_NAMESPACES: 'platform' } });
  const exception = (namespace) => ({
    apiVersion: 'kyverno.io/v2',
    kind: 'PolicyException',
    metadata: { name: 'e', namespace },
    spec: {
      exceptions: [{ policyName: 'p', ruleNames: ['*'] }],
      match: { any: [{ resources: { kinds: ['Pod'] } }] },
    },
  });
  expect(await admission.ask(PATH, exception('platform'))).toEqual({
    uid: expect.any(String),
    allowed: true,
  });
  expect((await admission.ask(PATH, exception('shop'))).warnings).toEqual([
    expect.stringContaining('only those in platform count'),
  ]);
});
