import { isApiError, type ApiError, type WatchCache } from '@bylaw/cluster';
import type { Policy, PolicySet } from '@bylaw/engine';
import { valueAt } from '@bylaw/formats';
import { fingerprint, ruleResourcesOf, type Phase } from '@bylaw/webhooks';
import { observersOf } from '@bylaw/background';
import { reconcile } from '../leading/reconcile.ts';
import type { Term } from '../leading/term.ts';
import { breakGlassMarker, deleteConfigurations } from './break-glass.ts';
import { ConfigurationWriter } from './configuration-writer.ts';
import { desiredWebhooks, type DesiredWebhook } from './desired-webhooks.ts';
import { Exclusions } from './exclusions.ts';
import { byPrecedence, firstRefused, overTheirShare } from './left-out.ts';
import { needsOf, type Need } from './needs.ts';
import { pathsToRegister } from './registered-paths.ts';

const RESYNC_MS = 30_000;
/** The cause of a refusal may lie outside the policy, and pass. */
const RETRY_REFUSED_MS = 60_000;
const PHASES: readonly Phase[] = ['validate', 'mutate'];

export async function keepWebhooks(term: Term): Promise<void> {
  const { context, cluster, policies, replicas, takeover, webhookState, expiringKinds } = term;
  const { name, ...configMaps } = breakGlassMarker(context.settings.namespace);
  const marker = cluster.watch(configMaps, { fieldSelector: `metadata.name=${name}` });
  term.onEnd(() => marker.stop());
  const registrar = new Registrar(term, marker);
  await Promise.all([marker.synced, registrar.writer.findOwner(), expiringKinds.checked]);

  const removed = context.metrics.gauge({
    name: 'bylaw_webhooks_removed',
    help: 'Whether `bylaw webhooks remove` is in effect. Only the leader says.',
  });
  term.onEnd(() => removed.set(0));
  const sources = [policies, replicas, takeover, webhookState, marker, cluster.discovery, expiringKinds];
  await reconcile(term, { subject: 'webhooks', sources, resyncMs: RESYNC_MS }, () => {
    removed.set(marker.size);
    return registrar.pass();
  });
}

class Registrar {
  readonly writer: ConfigurationWriter;
  private readonly unconditional = new WeakSet<Policy>();
  private readonly refusals = new WeakMap<Policy, { cause: string; at: number }>();
  private readonly resolved = new WeakSet<Policy>();
  /** Set once the cluster has refused the observers' wildcards. */
  private namesKinds = false;

  constructor(
    private readonly term: Term,
    private readonly marker: WatchCache,
  ) {
    this.writer = new ConfigurationWriter(term);
  }

  async pass(): Promise<void> {
    const { registration, replicas, webhookState, cluster } = this.term;
    const stored = PHASES.filter((phase) => webhookState.configuration(phase)).length;
    registration.isRemoved = await this.wereRemoved(stored < PHASES.length);
    if (registration.isRemoved) {
      registration.withdraw('the webhooks were removed: run `bylaw webhooks restore`');
      if (stored > 0) await deleteConfigurations(cluster.api);
      return;
    }
    if (stored === 0 && replicas.live().length === 0)
      return registration.withdraw('no admission replica is ready');
    try {
      await this.register();
    } catch (error) {
      const obstacle = `the webhooks cannot be registered: ${error instanceof Error ? error.message : String(error)}`;
      if (stored < PHASES.length) registration.withdraw(obstacle);
      else registration.obstacle = obstacle;
      throw error;
    }
  }

  /** The marker is written just before the configurations are deleted, and its watch may be the slower one. */
  private async wereRemoved(someAreMissing: boolean): Promise<boolean> {
    const { cluster, context } = this.term;
    if (this.marker.size > 0) return true;
    if (!someAreMissing) return false;
    return (await cluster.api.find(breakGlassMarker(context.settings.namespace))) !== undefined;
  }

  private async register(): Promise<void> {
    const { context, cluster, policies, registration } = this.term;
    const { current, filters } = policies;
    await this.resolveKinds(current.policies);
    const needs = this.needsByPolicy(current);
    const served = cluster.discovery.resources;
    const leftOut = overTheirShare(
      needs,
      served,
      new Exclusions(filters, served, context.settings.namespace),
    );
    for (const policy of needs.keys()) {
      const refusal = this.refusals.get(policy);
      if (refusal && performance.now() - refusal.at < RETRY_REFUSED_MS) leftOut.set(policy, refusal.cause);
    }

    const desiredOf = (some: readonly Policy[]): Record<Phase, DesiredWebhook[]> =>
      this.desired(
        current,
        some.flatMap((policy) => needs.get(policy) ?? []),
      );
    const remaining = (): Policy[] => [...needs.keys()].filter((policy) => !leftOut.has(policy));

    // A new policy is not in force until it is registered, so neither configuration waits for the other.
    const desired = desiredOf(remaining());
    const writes = await Promise.allSettled(PHASES.map((phase) => this.write(phase, desired[phase])));
    if (writes.every((write) => write.status === 'fulfilled' && !write.value))
      return registration.confirm(current.policies, leftOut);

    // The policies that the API server refuses are found one by one, and left out.
    for (const phase of PHASES) {
      for (let error; (error = await this.write(phase, desiredOf(remaining())[phase]));) {
        const refused = await firstRefused(remaining(), async (some) => {
          return (await this.write(phase, desiredOf(some)[phase], { dryRun: true }))?.message;
        });
        if (!refused) {
          // It refuses even the webhooks that belong to no policy. If naming the kinds does not help, that is undone.
          this.namesKinds = !this.namesKinds;
          if (!this.namesKinds) throw error;
          context.log.warn(
            { cause: error.message },
            'the webhooks were refused; trying them without wildcards',
          );
          continue;
        }
        const cause = `the API server refuses its webhook: ${refused.cause}`;
        context.log.warn({ policy: refused.policy.reference, cause }, 'left a policy out of the webhooks');
        this.refusals.set(refused.policy, { cause, at: performance.now() });
        leftOut.set(refused.policy, cause);
      }
    }
    registration.confirm(current.policies, leftOut);
  }

  /** In the order of their claim to be registered. */
  private needsByPolicy(current: PolicySet): Map<Policy, Need[]> {
    const needs = new Map(current.policies.toSorted(byPrecedence).map((policy) => [policy, needsOf(policy)]));
    for (const observer of this.observers(current))
      if (observer.policy) needs.get(observer.policy)?.push(observer);
    return needs;
  }

  private observers(current: PolicySet): Need[] {
    const { takeover, expiringKinds, cluster } = this.term;
    const served = this.namesKinds ? cluster.discovery.resources : undefined;
    return takeover.kyvernoIsPresent ? [] : observersOf(current, expiringKinds.current, served);
  }

  private desired(current: PolicySet, needs: readonly Need[]): Record<Phase, DesiredWebhook[]> {
    const { context, cluster, policies, takeover, webhookState, replicas } = this.term;
    const authorities = this.authorities();
    if (authorities.length === 0) throw new Error("admission's Secret holds no certificate");
    const reports = replicas.live().map(({ report }) => report);
    const desired = desiredWebhooks({
      needs: [...needs, ...this.observers(current).filter(({ policy }) => !policy)],
      filters: policies.filters,
      served: cluster.discovery.resources,
      settings: context.settings,
      authorities,
      pathToRegister: pathsToRegister(webhookState, reports),
      unconditional: this.unconditional,
    });
    return takeover.kyvernoIsPresent ? { ...desired, mutate: [] } : desired;
  }

  /** Gives the error if the API server finds the configuration invalid, or the cluster's own admission denies it. */
  private async write(
    phase: Phase,
    desired: readonly DesiredWebhook[],
    options?: { dryRun: boolean },
  ): Promise<ApiError | undefined> {
    const webhooks = desired.map(({ webhook }) => webhook);
    try {
      await this.writer.write(phase, webhooks, options);
      return undefined;
    } catch (error) {
      const isDenial = isApiError(error, 'forbidden') && /denied (the )?request/.test(error.message);
      if (!isDenial && !isApiError(error, 'invalid')) throw error;
      // The engine can test match conditions that the API server cannot, so the next pass goes without them.
      const owners = refusedConditions(error).flatMap((index) => desired[index]?.route.owner ?? []);
      const conditional = owners.filter((owner) => !this.unconditional.has(owner));
      if (conditional.length === 0) return error;
      for (const owner of conditional) this.unconditional.add(owner);
      throw error;
    }
  }

  /** A policy often comes just after its CRD, and must not turn Ready before discovery has shown that kind. */
  private async resolveKinds(policies: readonly Policy[]): Promise<void> {
    const { discovery } = this.term.cluster;
    const fresh = policies.filter((policy) => !this.resolved.has(policy));
    const selections = fresh.flatMap(({ rules }) => rules.flatMap((rule) => rule.selections));
    if (selections.some((each) => ruleResourcesOf(each, discovery.resources).length === 0))
      await discovery.refresh();
    for (const policy of fresh) this.resolved.add(policy);
  }

  /** The Secret's, and those already registered that a live replica still serves under. */
  private authorities(): string[] {
    const { webhookState, replicas } = this.term;
    const served = new Set(replicas.live().flatMap(({ report }) => report.authorities));
    const current = webhookState.identity?.authorities;
    const registered = webhookState.trustedAuthorities().flat();
    const kept = registered.filter((pem) => !current || served.has(fingerprint(pem)));
    return [...new Set([...kept, ...(current ?? [])])].sort();
  }
}

/** The positions of the webhooks whose match conditions an error complains of. */
function refusedConditions(error: unknown): number[] {
  const causes = isApiError(error, 'invalid') ? valueAt(error.body, 'details', 'causes') : undefined;
  return (Array.isArray(causes) ? causes : []).flatMap((cause) => {
    const field = valueAt(cause, 'field');
    const position =
      typeof field === 'string' ? /^webhooks\[(\d+)\]\.matchConditions/.exec(field)?.[1] : undefined;
    return position ? [Number(position)] : [];
  });
}
