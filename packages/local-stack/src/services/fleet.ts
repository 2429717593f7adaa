import { join } from 'node:path';
import type { Environment, ServiceName } from '@bylaw/runtime';
import { answersOk } from '../processes/http-probe.ts';
import { LOOPBACK } from '../processes/ports.ts';
import type { SupervisedProcess } from '../processes/supervised-process.ts';
import type { Supervisor } from '../processes/supervisor.ts';
import type { ControlPlane } from '../servers/control-plane.ts';
import { writeKubeconfig } from '../servers/kubeconfig.ts';
import { Balancer } from './balancer.ts';
import { issueToken, NAMESPACE } from './install.ts';

/** As in the image. Options that are given come after it, and so win. */
export const SERVICE_NODE_OPTIONS = '--max-semi-space-size=4';

export interface FleetOptions {
  /** The program and first arguments that run `bylaw`. */
  readonly command: readonly [string, ...string[]];
  /** The environment of every service. */
  readonly settings: Environment;
  /** Puts a balancer in front of admission, which more than one replica needs. */
  readonly balanced?: boolean;
}

export interface ReplicaOptions {
  readonly settings?: Environment;
  /** By default `serve` and the service's name. */
  readonly args?: readonly string[];
  /** By default the service's own. */
  readonly serviceAccount?: string;
}

export interface Replica {
  readonly service: ServiceName;
  readonly process: SupervisedProcess;
  readonly metricsUrl: string;
}

/** Bylaw's services as local processes, each under its own ServiceAccount. */
export class Fleet {
  readonly replicas: Replica[] = [];
  readonly admissionUrl: string;
  private readonly counts = new Map<ServiceName, number>();

  private constructor(
    private readonly supervisor: Supervisor,
    private readonly plane: ControlPlane,
    private readonly options: FleetOptions,
    private readonly admissionPort: number,
    private readonly balancer: Balancer | undefined,
  ) {
    this.admissionUrl = `https://${LOOPBACK}:${admissionPort}`;
  }

  static async open(supervisor: Supervisor, plane: ControlPlane, options: FleetOptions): Promise<Fleet> {
    const port = await supervisor.ports.take();
    const balancer = options.balanced ? new Balancer() : undefined;
    await balancer?.listen(port);
    return new Fleet(supervisor, plane, options, port, balancer);
  }

  /** Starts one more replica and waits until it is ready. They are named `admission`, `admission-2`, and so on. */
  async add(service: ServiceName, options: ReplicaOptions = {}): Promise<Replica> {
    const { supervisor, plane, balancer } = this;
    const count = (this.counts.get(service) ?? 0) + 1;
    this.counts.set(service, count);
    const name = count === 1 ? service : `${service}-${count}`;

    const token = await issueToken(plane.cluster, NAMESPACE, options.serviceAccount ?? `bylaw-${service}`);
    const metricsPort = await supervisor.ports.take();
    const readinessUrl = `http://${LOOPBACK}:${metricsPort}/readyz`;
    let port = this.admissionPort;
    if (balancer && service === 'admission') {
      port = await supervisor.ports.take();
      balancer.backends.push({ port, readinessUrl });
    }

    const [command, ...prefix] = this.options.command;
    const settings = { ...this.options.settings, ...options.settings };
    const launched = supervisor.launch({
      name,
      command,
      args: [...prefix, ...(options.args ?? ['serve', service])],
      env: {
        KUBECONFIG: writeKubeconfig(join(plane.folder, `${name}.kubeconfig`), plane.endpoint, token),
        BYLAW_NAMESPACE: NAMESPACE,
        BYLAW_POD_NAME: name,
        BYLAW_ADMISSION_URL: this.admissionUrl,
        ...settings,
        NODE_OPTIONS: `${SERVICE_NODE_OPTIONS} ${settings.NODE_OPTIONS ?? process.env.NODE_OPTIONS ?? ''}`,
        BYLAW_LISTEN_ADDRESS: LOOPBACK,
        BYLAW_METRICS_PORT: String(metricsPort),
        BYLAW_ADMISSION_PORT: String(port),
      },
      isReady: () => answersOk(readinessUrl),
    });
    const replica = { service, process: launched, metricsUrl: `http://${LOOPBACK}:${metricsPort}/metrics` };
    this.replicas.push(replica);
    await launched.ready();
    return replica;
  }

  /** Admission goes first, so that it can hand over what it holds. */
  async stop(signal?: NodeJS.Signals): Promise<void> {
    const admission = this.replicas.filter(({ service }) => service === 'admission');
    for (const group of [admission, this.replicas]) {
      await Promise.all(group.map(({ process }) => process.stop(signal)));
    }
    this.balancer?.close();
  }
}
