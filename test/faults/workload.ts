import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isApiError, WELL_KNOWN } from '@bylaw/cluster';
import type { Kube } from '../harness/index.ts';
import { changingPolicy, type Labels } from './policies.ts';

const CLIENTS = 3;

/** The most objects that one client keeps, its pause between requests, and the pause between policy changes. */
const BRISK = { capacity: 40, requestMs: 120, policyMs: 1_500 };

/** The same numbers from 0 to 1 for the same seed. */
export function seededRandom(seed: string) {
  let drawn = 0;
  return () => createHash('sha256').update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

export interface FailedRequest {
  what: string;
  startedAt: number;
  endedAt: number;
}

/** A seeded stream of creates, updates, deletes and policy changes in one namespace. Each verdict is checked. */
export class Workload {
  requests = 0;
  readonly wrongVerdicts: string[] = [];
  readonly failed: FailedRequest[] = [];
  private running = true;
  private readonly clients: Promise<void>[];
  /** For each client, the objects that it may change. */
  private readonly inPlay = Array.from({ length: CLIENTS }, (): string[] => []);

  constructor(
    private readonly kube: Kube,
    readonly namespace: string,
    seed: string,
    private readonly pace = BRISK,
  ) {
    const clients = Array.from({ length: CLIENTS }, (_, index) =>
      this.changeObjects(index, seededRandom(`${seed} ${index}`)),
    );
    this.clients = [...clients, this.changePolicies(seededRandom(`${seed} policies`))];
  }

  /** Leaves the objects so far alone, since a later change would repair a lost result. */
  setAside() {
    this.inPlay.forEach((_, client) => (this.inPlay[client] = []));
  }

  async stop() {
    this.running = false;
    await Promise.all(this.clients);
  }

  private async changeObjects(client: number, random: () => number) {
    const { api } = this.kube;
    const type = { ...WELL_KNOWN.configMaps, namespace: this.namespace };
    for (let serial = 0; this.running; serial++, await sleep(this.pace.requestMs)) {
      const names = this.inPlay[client];
      const dice = random();
      const banned = random() < 0.1;
      const labels: Labels = Object.fromEntries(
        ['team', 'owner', 'tier'].map((label) => [label, random() < 0.5 ? 'x' : undefined]),
      );
      // Updates favour the newest objects, so that results about one follow each other closely.
      const index = Math.max(names.length - 1 - Math.floor(random() ** 3 * names.length), 0);
      const creates = names.length === 0 || (dice < 0.4 && names.length < this.pace.capacity);
      const name = creates ? `app-${client}-${serial}` : names[index];
      const metadata = {
        name,
        namespace: this.namespace,
        labels: { ...labels, banned: banned ? 'yes' : undefined },
      };
      const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { serial: String(serial) } };

      if (creates) {
        if (await this.send(`create ${name}`, banned, () => api.create(type, object))) names.push(name);
      } else if (dice < 0.85) {
        await this.send(`update ${name}`, banned, () => api.update(type, object));
      } else {
        await this.send(`delete ${name}`, false, () => api.delete({ ...type, name }));
        names.splice(index, 1);
      }
    }
  }

  private async changePolicies(random: () => number) {
    const { kube, namespace } = this;
    for (await sleep(500); this.running; await sleep(this.pace.policyMs)) {
      const dice = random();
      const labels = { selected: String(random() < 0.5) };
      if (dice < 0.3)
        await this.send('label the namespace', false, () =>
          kube.patch('Namespace', namespace, undefined, { metadata: { labels } }),
        );
      else if (dice < 0.45)
        await this.send('delete a policy', false, () => kube.delete('ClusterPolicy', 'changing'));
      else if (dice < 0.8)
        await this.send('save a policy', false, () =>
          kube.apply(changingPolicy(dice < 0.6 ? 'team' : 'tier')),
        );
    }
  }

  private async send(what: string, banned: boolean, call: () => Promise<unknown>) {
    const startedAt = performance.now();
    this.requests++;
    try {
      await call();
      if (banned) this.wrongVerdicts.push(`${what} was admitted`);
      return true;
    } catch (error) {
      const denied = isApiError(error) && error.message.includes('denied the request');
      if (denied && !banned) this.wrongVerdicts.push(`${what} was denied: ${error.message}`);
      if (!denied)
        this.failed.push({ what: `${what}: ${String(error)}`, startedAt, endedAt: performance.now() });
      return false;
    }
  }
}
