import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { issueCertificate } from '@bylaw/runtime';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { pod, startStack, teamPolicy, type Stack } from '../harness/index.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ settings: { BYLAW_COMMIT_TIMEOUT: '2s' } });
});
afterAll(() => stack?.stop());

const violations = (namespace: string) => stack.kube.list('NamespacedPolicyViolation', namespace);
const reports = (namespace: string) => stack.kube.list('PolicyReport', namespace);
const violators = async (namespace: string) =>
  (await violations(namespace)).map(({ spec }) => spec.resource.name).sort();

/** Without background scans, so that whatever is reported came through admission. */
async function namespaceUnder(action: 'Enforce' | 'Audit', annotations = {}) {
  const namespace = await stack.kube.namespace(action.toLowerCase());
  const policy = teamPolicy(namespace, action, { background: false });
  await stack.kube.applyPolicy({ ...policy, metadata: { ...policy.metadata, annotations } });
  return namespace;
}

describe('the main job', () => {
  test('an Enforce policy denies a bad Pod and admits a good one', async () => {
    const namespace = await namespaceUnder('Enforce');
    await expect(stack.kube.apply(pod(namespace, 'bad'))).rejects.toThrow(
      /resource Pod\/\S+\/bad was blocked[^]*validation error: name a team/,
    );
    await stack.kube.apply(pod(namespace, 'good', { team: 'a' }));
    expect((await stack.kube.list('Pod', namespace)).map(({ metadata }) => metadata.name)).toEqual(['good']);
  });

  test('an Audit policy admits a bad Pod, and it gets a report, a violation and an Event', async () => {
    const namespace = await namespaceUnder('Audit');
    const { uid } = (await stack.kube.apply(pod(namespace, 'bad'))).metadata;

    await expect
      .poll(() => reports(namespace))
      .toMatchObject([
        {
          metadata: { name: uid, ownerReferences: [{ uid }] },
          results: [{ policy: namespace, rule: 'team', result: 'fail' }],
          summary: { fail: 1, pass: 0 },
        },
      ]);
    await expect
      .poll(() => violations(namespace))
      .toMatchObject([
        {
          spec: {
            policy: namespace,
            resource: { kind: 'Pod', namespace, name: 'bad' },
            rules: [{ name: 'team', type: 'Validation' }],
          },
        },
      ]);
    await expect
      .poll(() => stack.kube.list('Event.', namespace))
      .toMatchObject([{ reason: 'PolicyViolation', involvedObject: { uid } }]);
  });

  test('an edit that an Enforce policy excuses keeps the violation, with its age', async () => {
    const { kube } = stack;
    const namespace = await kube.namespace();
    const { uid } = (await kube.apply(pod(namespace, 'old'))).metadata;
    await kube.applyPolicy(teamPolicy(namespace, 'Enforce'));
    await expect.poll(() => violators(namespace)).toEqual(['old']);
    const [before] = await violations(namespace);

    // The controller may scan at any time, and a scan just after an edit reports `fail`. So the edit is repeated.
    let edits = 0;
    const editAndRead = async () => {
      await kube.patch('Pod', 'old', namespace, { metadata: { annotations: { edits: `${++edits}` } } });
      return kube.get('PolicyReport', uid, namespace);
    };
    await expect.poll(editAndRead).toMatchObject({ summary: { skip: 1 } });
    // This waits for the writer, which turns to the violation only after the report.
    await stack.bylaw('scan', '--wait');
    await expect(kube.apply(pod(namespace, 'new'))).rejects.toThrow('name a team');
    const after = (await violations(namespace)).find(({ spec }) => spec.resource.name === 'old');
    const { uid: violationUid, generation } = before.metadata;
    expect(after).toMatchObject({ metadata: { uid: violationUid, generation }, spec: before.spec });
  });

  test("a change to a namespace's labels gets a second scan, in case a worker was late to see it", async () => {
    const { kube } = stack;
    const namespace = await kube.namespace();
    const policy = teamPolicy(namespace, 'Audit');
    policy.spec.rules[0].match = {
      any: [{ resources: { kinds: ['Pod'], namespaceSelector: { matchLabels: { chosen: namespace } } } }],
    };
    await kube.apply(pod(namespace, 'bad'));
    await kube.applyPolicy(policy);
    await stack.bylaw('scan', '--wait');
    await kube.patch('Namespace', namespace, undefined, { metadata: { labels: { chosen: namespace } } });
    await expect.poll(() => violators(namespace)).toEqual(['bad']);

    await kube.delete('NamespacedPolicyViolation', (await violations(namespace))[0].metadata.name, namespace);
    await expect.poll(() => violators(namespace)).toEqual(['bad']);
  });

  test('fixing the resource, deleting it, or deleting the policy removes the violation', async () => {
    const { kube } = stack;
    const namespace = await namespaceUnder('Audit');
    await kube.apply(['deleted', 'fixed', 'left'].map((name) => pod(namespace, name)));
    await expect.poll(() => violators(namespace)).toEqual(['deleted', 'fixed', 'left']);

    const { uid } = (await kube.apply(pod(namespace, 'fixed', { team: 'a' }))).metadata;
    await expect.poll(() => violators(namespace)).toEqual(['deleted', 'left']);
    await expect
      .poll(() => kube.get('PolicyReport', uid, namespace))
      .toMatchObject({ summary: { pass: 1, fail: 0 } });

    await kube.delete('Pod', 'deleted', namespace);
    await expect.poll(() => violators(namespace)).toEqual(['left']);

    await kube.delete('ClusterPolicy', namespace);
    await expect.poll(() => violators(namespace)).toEqual([]);
    await expect.poll(() => reports(namespace)).toEqual([]);
  });

  test('a ReplicaSet whose Pods are denied leaves one record, on its Deployment, however often it retries', async () => {
    const namespace = await namespaceUnder('Enforce', {
      'pod-policies.kyverno.io/autogen-controllers': 'none',
    });
    const labels = { app: 'web' };
    const { metadata } = await stack.kube.apply({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { namespace, name: 'web' },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod('', '').spec } },
    });

    await expect
      .poll(async () => (await violations(namespace))[0]?.status?.denial?.count ?? 0)
      .toBeGreaterThan(5);
    expect(await violations(namespace)).toMatchObject([
      {
        metadata: { ownerReferences: [{ kind: 'Deployment', uid: metadata.uid }] },
        spec: {
          resource: { kind: 'Deployment', name: 'web' },
          rules: [{ name: 'team', managedResource: { kind: 'Pod', creationBlocked: true } }],
        },
      },
    ]);
  });

  test('a dry run, and a request that another webhook refuses, leave nothing', async () => {
    const { kube } = stack;
    const [audited, enforced] = [await namespaceUnder('Audit'), await namespaceUnder('Enforce')];
    await refusePodsLabelled('refuse');
    const refused = pod(audited, 'refused', { refuse: 'yes' });
    await expect.poll(() => kube.apply(refused, { dryRun: true }).catch(String)).toMatch('not today');

    const judged = () =>
      stack.metric('audit-worker', 'bylaw_messages_total', { queue: 'audit.requests', outcome: 'done' });
    const before = await judged();
    await kube.apply(pod(audited, 'dry'), { dryRun: true });
    await expect(kube.apply(pod(enforced, 'dry'), { dryRun: true })).rejects.toThrow('was blocked');
    await expect(kube.apply(refused)).rejects.toThrow('not today');
    await expect.poll(judged).toBeGreaterThan(before);

    // These follow the others through the same queues.
    await kube.apply(pod(audited, 'real'));
    await expect(kube.apply(pod(enforced, 'real'))).rejects.toThrow('was blocked');
    for (const namespace of [audited, enforced])
      await expect.poll(() => violators(namespace)).toEqual(['real']);
    await expect.poll(() => reports(audited)).toMatchObject([{ scope: { name: 'real' } }]);
    expect(
      await stack.metric('audit-worker', 'bylaw_rule_results_total', { policy: audited, source: 'audit' }),
    ).toBe(1);
  });

  test('with RabbitMQ and Redis stopped, verdicts still come; once they return, so do the results', async () => {
    const [audited, enforced] = [await namespaceUnder('Audit'), await namespaceUnder('Enforce')];
    const brokers = [stack.process('rabbitmq'), stack.process('redis')];
    await Promise.all(brokers.map((server) => server.stop()));
    await stack.process('admission').restart();

    await expect(stack.kube.apply(pod(enforced, 'denied'))).rejects.toThrow('was blocked');
    await stack.kube.apply(pod(audited, 'admitted'));
    expect(await violations(audited)).toEqual([]);

    await Promise.all(brokers.map((server) => server.start()));
    await expect.poll(() => violators(audited)).toEqual(['admitted']);
    await expect.poll(() => violators(enforced)).toEqual(['denied']);
  });
});

/** Registers a second validating webhook, which refuses every Pod with the label. */
async function refusePodsLabelled(label: string) {
  const lifetimeMs = 3_600_000;
  const issuer = await issueCertificate({ commonName: 'ca', usage: 'authority', lifetimeMs });
  const { certificate, key } = await issueCertificate({
    commonName: 'other',
    usage: 'server',
    hosts: ['127.0.0.1'],
    issuer,
    lifetimeMs,
  });
  const server = createServer({ cert: certificate, key }, async (request, response) => {
    const {
      apiVersion,
      kind,
      request: asked,
    } = (await json(request)) as { apiVersion: string; kind: string; request: { uid: string } };
    const refusal = { uid: asked.uid, allowed: false, status: { message: 'not today' } };
    response
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify({ apiVersion, kind, response: refusal }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  await stack.kube.apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: other }
webhooks:
  - name: other.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    objectSelector: { matchExpressions: [{ key: ${label}, operator: Exists }] }
    rules: [{ apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods] }]
    clientConfig:
      url: https://127.0.0.1:${(server.address() as AddressInfo).port}
      caBundle: ${Buffer.from(issuer.certificate).toString('base64')}
`);
}
