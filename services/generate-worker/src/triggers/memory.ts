// Redis spares work: without it, a repeated message finds its targets in place, and a scan follows for races.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { policyKey, type ObjectReference, type TriggerRequest } from '@bylaw/api';
import { KeyStoreError, LOSS_MARGIN_MS, Postponement, type KeyStore } from '@bylaw/messaging';
import type { Worker } from '../worker.ts';

/** A trigger is remembered for longer than a scan looks back after a loss. */
const LEASE = { leaseMs: 15_000, keepMs: LOSS_MARGIN_MS + 5 * 60_000 };
const LEASE_DELAYS_MS = [0, 20, 50, 150];
const REPAIR_PERIOD_MS = 10_000;
const REPAIRS_PER_PERIOD = 10;
const DEPTH_KEEP_MS = 5 * 60_000;

/** What was last done for a trigger, by rule and operation. */
export type Memory = Record<string, string | undefined>;

export function unlessRedisIsDown(thrown: unknown): undefined {
  if (thrown instanceof KeyStoreError) return undefined;
  throw thrown;
}

/** Runs `work` while no other worker serves the same trigger for the same policy. */
export async function withMemory(
  { keys, alarm }: Pick<Worker, 'keys' | 'alarm'>,
  { policy, ruleType, trigger }: TriggerRequest,
  work: (memory: Memory) => Promise<void>,
): Promise<void> {
  if (!trigger.uid) return work({});
  const key = `trigger:${policyKey(policy)}:${policy.uid}:${ruleType}:${trigger.uid}`;
  const holder = randomUUID();
  for (const delay of LEASE_DELAYS_MS) {
    if (delay > 0) await sleep(delay);
    const leased = await keys
      .acquire(key, { holder, ...LEASE })
      .catch((thrown: unknown) => unlessRedisIsDown(thrown) ?? ('down' as const));
    if (leased === 'down') return work({}).finally(() => alarm.raise('a trigger was served without Redis'));
    if (!leased) continue;
    const memory = JSON.parse(leased.value ?? '{}') as Memory;
    try {
      return await work(memory);
    } finally {
      const held = await keys.release(key, holder, JSON.stringify(memory)).catch(unlessRedisIsDown);
      // The trigger's deletion may have been served meanwhile, and have found nothing to delete yet.
      if (!held) alarm.raise('work on a trigger outlasted its lease');
    }
  }
  throw new Postponement('another worker is serving the same trigger');
}

/** A controller that keeps editing a synchronized object, as the worker keeps restoring it, must not spin both. */
export function paceRepairs(memory: Memory): void {
  const period = Math.floor(Date.now() / REPAIR_PERIOD_MS);
  const [last, count = 0] = (memory.repairs ?? '').split(' ').map(Number);
  const done = last === period ? count : 0;
  if (done >= REPAIRS_PER_PERIOD) throw new Postponement('a generated object keeps being edited', 10_000);
  memory.repairs = `${period} ${done + 1}`;
}

function depthKey({ kind, namespace, name }: ObjectReference): string {
  return `depth:${JSON.stringify([kind, namespace || '', name])}`;
}

/** Notes, before a write, how many of the workers' own writes have led to it. */
export async function recordDepth(keys: KeyStore, target: ObjectReference, depth: number): Promise<void> {
  await keys.setFields(depthKey(target), { depth: String(depth) }, DEPTH_KEEP_MS).catch(unlessRedisIsDown);
}

/** A chain cannot be counted without Redis, so it waits. */
export async function depthOf(keys: KeyStore, trigger: ObjectReference): Promise<number> {
  const fields = await keys.fields(depthKey(trigger)).catch(unlessRedisIsDown);
  if (!fields) throw new Postponement('Redis is needed to limit a chain of generated objects', 10_000);
  return Number(fields.depth ?? 1);
}
