import type { KubeObject } from '@bylaw/api';
import type { Json } from '@bylaw/formats';
import { compilePolicy } from './compile.ts';

const metadata = { name: 'warm-up' };
const labelled = { metadata: { labels: { team: 'a' } } };
const match = { any: [{ resources: { kinds: ['Pod'] } }] };
const matchConstraints = {
  resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
};

function celPolicy(kind: string, spec: Record<string, Json>): KubeObject {
  return { apiVersion: 'policies.kyverno.io/v1', kind, metadata, spec: { matchConstraints, ...spec } };
}

/** One small policy of each kind that validates or mutates a request. */
const SAMPLES: readonly KubeObject[] = [
  {
    apiVersion: 'kyverno.io/v1',
    kind: 'ClusterPolicy',
    metadata,
    spec: { rules: [{ name: 'team', match, validate: { pattern: labelled } }] },
  },
  celPolicy('ValidatingPolicy', { validations: [{ expression: "object.metadata.labels.team == 'a'" }] }),
  celPolicy('MutatingPolicy', {
    mutations: [
      {
        patchType: 'ApplyConfiguration',
        applyConfiguration: { expression: "Object{metadata: Object.metadata{labels: {'team': 'a'}}}" },
      },
    ],
  }),
];

/**
 * Schemas and CEL environments are built on first use, which makes the first policy of a kind slow to compile. A
 * process that a new policy has to wait for calls this when it starts. The results are dropped.
 */
export function warmUpCompilers(): void {
  for (const sample of SAMPLES) compilePolicy(sample);
}
