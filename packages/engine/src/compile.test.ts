import { describe, expect, it } from 'vitest';
import { compileException, compilePolicy, compileStoredPolicy } from './compile.ts';
import { clusterPolicy, lookups, matching, object, pod } from './engine.fixture.ts';
import { evaluate, PolicySet, requestToCreate } from './index.ts';

const validate = { failureAction: 'Enforce', pattern: { metadata: { name: '?*' } } };
const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }];
const validating = (spec) => ({
  apiVersion: 'policies.kyverno.io/v1',
  kind: 'ValidatingPolicy',
  metadata: { name: 'p' },
  spec: { matchConstraints: { resourceRules }, ...spec },
});

async function denied(source) {
  const policies = new PolicySet([compileStoredPolicy(source)]);
  const kinds = [];
  for (const resource of [pod(), object('v1', 'Service')]) {
    const request = requestToCreate(resource, `${resource.kind.toLowerCase()}s`);
    const { results } = await evaluate(policies, { origin: 'request', request }, { lookups: lookups() });
    if (results.some(({ enforcement }) => enforcement.deny)) kinds.push(resource.kind);
  }
  return kinds;
}

describe('a stored policy that fails its schema', () => {
  const nameless = { match: matching('Pod'), validate };

  it.each([
    ['a rule has no name', clusterPolicy(nameless)],
    ['a kind is no text', clusterPolicy({ name: 'r', match: matching(1, 'Pod', 2), validate })],
    [
      'another rule has no match',
      clusterPolicy([
        { name: 'a', validate },
        { name: 'b', ...nameless },
      ]),
    ],
    ['a validation has no expression', validating({ validations: [{ message: 'no' }] })],
  ])('denies what it matches and no more, when %s', async (_, policy) => {
    expect(await denied(policy)).toEqual(['Pod']);
  });

  it.each([
    ['its failurePolicy is Ignore', clusterPolicy(nameless, { failurePolicy: 'Ignore' })],
    ['it only audits', clusterPolicy({ ...nameless, validate: { ...validate, failureAction: 'Audit' } })],
    [
      'its kinds are misspelled',
      clusterPolicy({ name: 'r', match: { any: [{ resources: { kind: ['Pod'] } }] }, validate }),
    ],
    ['it has no spec', { ...validating(), spec: undefined }],
  ])('denies nothing when %s', async (_, policy) => {
    expect(await denied(policy)).toEqual([]);
  });

  it('names only the faults that its author made', () => {
    expect(compileStoredPolicy(validating({ validations: [{}] })).problems).toEqual([
      { path: ['spec', 'validations', 0, 'expression'], message: 'Required value: add this field' },
    ]);
  });
});

it('warns of a reason that a denial would not carry', () => {
  const warningsOf = (reason) =>
    compilePolicy(validating({ validations: [{ expression: 'true', reason }] })).warnings;
  expect(warningsOf('Invalid')).toEqual([]);
  expect(warningsOf('Forbidden')).toMatchObject([{ path: ['spec', 'validations', 0, 'reason'] }]);
});

it('refuses an exception for an authorization server', () => {
  const compile = (evaluationMode) =>
    compileException(
      object('policies.kyverno.io/v1', 'PolicyException', {
        spec: { evaluationMode, policyRefs: [{ kind: 'ValidatingPolicy', name: 'p' }] },
      }),
    );
  expect(compile('Kubernetes').reference.name).toBe('web');
  expect(() => compile('Envoy')).toThrow('spec.evaluationMode: Bylaw has no authorization server');
});
