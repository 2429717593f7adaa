import type { KubeObject, TriggerRequest } from '@bylaw/api';
import { isApiError } from '@bylaw/cluster';
import { LookupError, type Rule } from '@bylaw/engine';
import { PermanentError, Postponement, type Handling } from '@bylaw/messaging';
import { generate } from '../generating/generate.ts';
import { mutateExisting } from '../mutate-existing.ts';
import { awaitCommit, isGone, locate } from '../stored-objects.ts';
import type { Worker } from '../worker.ts';
import { Errand, type Deed } from './errand.ts';
import { depthOf, paceRepairs, withMemory } from './memory.ts';
import { reportDeeds, type Entry } from './report.ts';

/** Runs a policy's generate or mutate-existing rules for one trigger, and reports what came of each. */
export async function serveTrigger(
  worker: Worker,
  message: TriggerRequest,
  handling: Handling,
): Promise<void> {
  const { policies, keys } = worker;
  if (!(await policies.seen(message.policy))) return;
  const commit = message.awaits && (await awaitCommit(worker, message.awaits, handling));
  if (commit === 'refused') return;
  const depth = message.fromWorker ? await depthOf(keys, message.trigger) : 0;

  await withMemory(worker, message, async (memory) => {
    if (message.cause === 'repair' && message.awaits) paceRepairs(memory);
    // Read under the lease, so that the last worker to write has seen the newest trigger.
    const trigger = await readTrigger(worker, message, commit === 'stored');
    const policy = policies.find(message.policy);
    if (policy?.reference.uid !== message.policy.uid) return;
    const errand = new Errand(worker, message, policies.current, trigger, memory, depth);
    const time = Date.now();
    const entries: Entry[] = [];
    const failures: Error[] = [];
    for (const rule of policy.rules.filter(({ type }) => type === message.ruleType)) {
      const started = performance.now();
      const deed = await attempt(errand, rule, handling, failures);
      entries.push({ rule, deed, durationMs: performance.now() - started });
      if (policy.firstRuleOnly && (deed?.status === 'pass' || deed?.drift)) break;
    }
    await reportDeeds(errand, entries, time);
    const [failure] = [...failures.filter((each) => !(each instanceof PermanentError)), ...failures];
    if (failure) throw failure;
  });
}

async function readTrigger(
  { cluster }: Worker,
  { request, trigger, awaits }: TriggerRequest,
  readable: boolean,
): Promise<KubeObject | undefined> {
  if (request?.operation === 'DELETE') return undefined;
  if (request && !readable) return request.object ?? undefined;
  // Most triggers that Kyverno left unnamed are the Namespace that holds the generated object.
  const stored = await locate(cluster, trigger, awaits?.object.namespace);
  return isGone(stored) ? undefined : stored;
}

/** One rule's failure is its result, and does not stop the next rule. */
async function attempt(
  errand: Errand,
  rule: Rule,
  { isLastAttempt }: Handling,
  failures: Error[],
): Promise<Deed | undefined> {
  const { work } = rule;
  try {
    let deed: Deed | undefined;
    if (work?.type === 'generate') deed = await generate(errand, rule, work);
    if (work?.type === 'mutateExisting') deed = await mutateExisting(errand, rule, work);
    const code = deed?.status === 'error' && !deed.checkOnly ? errand.lookupFailure?.code : undefined;
    // A source is often created just after its trigger. If it never is, the result says so.
    const early = code === 'not-found' && errand.message.cause === 'request' && !isLastAttempt;
    if (early || code === 'unavailable' || code === 'forbidden')
      failures.push(new Error(errand.withoutSecrets(deed?.message ?? '')));
    return deed;
  } catch (thrown) {
    if (isApiError(thrown, 'outage') || thrown instanceof Postponement || !(thrown instanceof Error))
      throw thrown;
    if (isApiError(thrown) && !(await errand.worker.cluster.api.isAvailable())) throw thrown;
    const message = errand.withoutSecrets(thrown.message);
    const permanent = isApiError(thrown, 'invalid') || thrown instanceof LookupError;
    failures.push(permanent ? new PermanentError(message) : new Error(message));
    return { status: 'error', message };
  }
}
