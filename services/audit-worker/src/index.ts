import { AUDIT_REQUESTS, VIOLATION_EVENTS, type AuditRequest } from '@bylaw/api';
import { apiOutage, sharedCluster } from '@bylaw/cluster';
import { consume, sharedBroker, sharedKeyStore, type Handling, type Outage } from '@bylaw/messaging';
import { sharedPolicies, sharedRuleMetrics } from '@bylaw/policies';
import type { ServiceContext } from '@bylaw/runtime';
import { NamespaceTurns } from '@bylaw/background';
import { auditRequest, type Auditor } from './requests/audit-request.ts';
import { AuditThrottle } from './requests/audit-throttle.ts';
import { GeneratedNames } from './requests/generated-names.ts';
import { StoredObjects } from './requests/stored-objects.ts';
import { consumeScans } from './scans/scans.ts';

export async function start(context: ServiceContext): Promise<void> {
  const [cluster, policies] = await Promise.all([
    context.share(sharedCluster),
    context.share(sharedPolicies),
  ]);
  const outage = apiOutage(cluster);
  const throttle = new AuditThrottle(context.settings, context.metrics);
  const objects = new StoredObjects(cluster.api, throttle, context.settings.commitTimeout);
  const turns = new NamespaceTurns();
  auditRequests(context, {
    policies,
    turns,
    outage,
    generatedNames: new GeneratedNames(cluster.api, context.metrics),
    afterCommit: (message, ageMs) => objects.afterCommit(message, ageMs),
  });
  consumeScans(context, throttle, {
    settings: context.settings,
    cluster,
    policies,
    turns,
    metrics: context.share(sharedRuleMetrics),
    broker: context.share(sharedBroker),
    keys: await context.share(sharedKeyStore),
  });
}

export interface AuditParts extends Omit<Auditor, 'metrics' | 'turns'> {
  readonly turns?: NamespaceTurns;
  readonly outage?: Outage;
  readonly generatedNames?: GeneratedNames;
}

/** Judges `audit.requests` and publishes the results. */
export function auditRequests(
  context: ServiceContext,
  { outage, generatedNames, ...parts }: AuditParts,
): void {
  const broker = context.share(sharedBroker);
  const auditor = { turns: new NamespaceTurns(), ...parts, metrics: context.share(sharedRuleMetrics) };
  const handle = async (message: AuditRequest, { ageMs }: Handling): Promise<void> => {
    for (const named of (await generatedNames?.resolve(message, ageMs)) ?? [message]) {
      const event = await auditRequest(auditor, named, ageMs);
      if (event) await broker.publish(VIOLATION_EVENTS, event);
    }
  };
  consume(context, AUDIT_REQUESTS, handle, { outage });
}
