// A replica has one thread, and a rule cannot be interrupted. So once a namespace's requests turn out slow, their rules
// wait in a queue, and run one at a time between the requests of other namespaces.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Attempt, Rule, Scheduler } from '@bylaw/engine';

/** A request that has computed for longer is slow. */
const SLOW_MS = 20;
/** Its namespace then counts as slow for this many times as long. */
const SLOW_FACTOR = 4;
/** A rule that has waited this long is not run, if meanwhile it has been slow to fail for another request. */
const PATIENCE_MS = 200;
/** The thread rests after slow rules only if several namespaces have sent requests in this time. */
const SHARED_MS = 10_000;
const LONGEST_REST_MS = 250;

const CROWDED_OUT =
  'exceeded the limit of time for its namespace: the rule has just been slow to fail for other requests there';

interface WaitingRule {
  /** Whether `run` would now refuse the rule. A refusal is quick, so it need not wait for a rest. */
  isHopeless(): boolean;
  run(): void;
}

interface SlowNamespace {
  until: number;
  readonly waiting: WaitingRule[];
  /** When each rule last ended a long run with an error. */
  readonly failedAt: WeakMap<Rule, number>;
}

export class ThreadShares {
  /** In the order of their next turns. */
  private readonly slow = new Map<string, SlowNamespace>();
  private restMs = 0;
  private lastNamespace: string | undefined;
  private sharedUntil = 0;
  private isServing = false;

  /** For the rules of one request. */
  schedulerFor(namespace: string): Scheduler {
    if (namespace !== (this.lastNamespace ?? namespace)) this.sharedUntil = performance.now() + SHARED_MS;
    this.lastNamespace = namespace;
    let spentMs = 0;
    const timed: (...args: Parameters<Scheduler>) => Attempt = (rule, attempt) => {
      const start = performance.now();
      const result = attempt();
      const tookMs = performance.now() - start;
      spentMs += tookMs;
      if (spentMs < SLOW_MS) return result;
      const { failedAt } = this.markSlow(namespace, spentMs);
      this.restMs += tookMs;
      const failed = 'outcome' in result && result.outcome?.status === 'error';
      if (failed && tookMs >= SLOW_MS) failedAt.set(rule, performance.now());
      return result;
    };

    return (rule, attempt) => {
      const slow = this.slow.get(namespace);
      if (!slow || slow.until < performance.now()) return timed(rule, attempt);
      const since = performance.now();
      const isHopeless = (): boolean =>
        (slow.failedAt.get(rule) ?? 0) > since && performance.now() - since > PATIENCE_MS;
      return new Promise((resolve) => {
        const run = (): void =>
          resolve(isHopeless() ? attempt(new Error(CROWDED_OUT)) : timed(rule, attempt));
        slow.waiting.push({ isHopeless, run });
        if (!this.isServing) void this.serve();
      });
    };
  }

  private markSlow(namespace: string, spentMs: number): SlowNamespace {
    const slow = this.slow.get(namespace) ?? { until: 0, waiting: [], failedAt: new WeakMap() };
    slow.until = Math.max(slow.until, performance.now() + SLOW_FACTOR * spentMs);
    this.slow.set(namespace, slow);
    if (!this.isServing) void this.serve();
    return slow;
  }

  private async serve(): Promise<void> {
    this.isServing = true;
    do await this.rest();
    while (this.runNext());
    this.isServing = false;
  }

  /** Another request needs several turns of the event loop, so one turn between slow rules would not be enough. */
  private async rest(): Promise<void> {
    if (this.restMs < SLOW_MS) return nextTurn();
    const restMs = Math.min(this.restMs, LONGEST_REST_MS);
    this.restMs = 0;
    await this.refuseHopeless();
    await (performance.now() < this.sharedUntil ? sleep(restMs) : nextTurn());
  }

  private async refuseHopeless(): Promise<void> {
    for (const { waiting } of [...this.slow.values()]) {
      for (const rule of waiting.filter((each) => each.isHopeless())) {
        waiting.splice(waiting.indexOf(rule), 1);
        rule.run();
        await nextTurn();
      }
    }
  }

  private runNext(): boolean {
    for (const [namespace, slow] of this.slow) {
      const next = slow.waiting.shift();
      if (next || slow.until < performance.now()) this.slow.delete(namespace);
      if (!next) continue;
      this.slow.set(namespace, slow);
      next.run();
      return true;
    }
    return false;
  }
}
