import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { issueToken, NAMESPACE, writeKubeconfig, type ApiEndpoint } from '@bylaw/local-stack';
import { issueCertificate, type ServiceName } from '@bylaw/runtime';
import type { Stack } from '../harness/index.ts';

export interface Refusal {
  code: number;
  reason: string;
}

/** Stands between the services and the API server, and gives the answers that a healthy one never would. */
export class ApiProxy {
  endpoint!: ApiEndpoint;
  /** Decides each request but those for probes. While its promise is pending, the request waits. */
  interfere?: (request: IncomingMessage) => Refusal | undefined | Promise<undefined>;
  /** Picks the requests that the API server carries out, and whose connection then breaks. */
  losesAnswer?: (request: IncomingMessage) => boolean;
  /** The token last issued for each service. */
  readonly tokens = new Map<ServiceName, string>();
  readonly revokedTokens = new Set<string>();
  private readonly watches = new Set<ServerResponse>();
  private readonly server = createServer(
    { keepAliveTimeout: 120_000 },
    (incoming, response) => void this.serve(incoming, response),
  );
  private readonly agent: Agent;

  constructor(private readonly target: ApiEndpoint) {
    this.agent = new Agent({ keepAlive: true, ca: target.authority });
  }

  async listen() {
    const lifetimeMs = 24 * 3_600_000;
    const issuer = await issueCertificate({ commonName: 'proxy-ca', usage: 'authority', lifetimeMs });
    const own = await issueCertificate({
      commonName: 'proxy',
      hosts: ['127.0.0.1'],
      usage: 'server',
      lifetimeMs,
      issuer,
    });
    this.server.setSecureContext({ cert: own.certificate, key: own.key });
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    const { port } = this.server.address() as AddressInfo;
    this.endpoint = { url: `https://127.0.0.1:${port}`, authority: issuer.certificate };
  }

  /** Issues a new token for a service, in a kubeconfig file that leads through this proxy. */
  async issueCredentials({ plane }: Stack, service: ServiceName) {
    const token = await issueToken(plane.cluster, NAMESPACE, `bylaw-${service}`);
    this.tokens.set(service, token);
    return writeKubeconfig(join(plane.folder, `${service}.proxied`), this.endpoint, token);
  }

  /** Starts a replica of a service that calls the API server through this proxy. */
  async startBehind(stack: Stack, service: ServiceName) {
    return stack.fleet.add(service, {
      settings: { KUBECONFIG: await this.issueCredentials(stack, service) },
    });
  }

  /** Ends every watch as the server does once its version has been compacted. Gives their number. */
  expireWatches() {
    const expired = { type: 'ERROR', object: statusOf({ code: 410, reason: 'Expired' }) };
    const count = this.watches.size;
    for (const watch of this.watches) watch.end(`${JSON.stringify(expired)}\n`);
    this.watches.clear();
    return count;
  }

  close() {
    this.server.close().closeAllConnections();
    this.agent.destroy();
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse) {
    const { method, url: path = '', headers } = incoming;
    const revoked = this.revokedTokens.has(headers.authorization?.replace('Bearer ', '') ?? '');
    const unauthorized = revoked ? { code: 401, reason: 'Unauthorized' } : undefined;
    const refusal =
      unauthorized ?? (path.startsWith('/readyz') ? undefined : await this.interfere?.(incoming));
    if (refusal) {
      const retry = refusal.code === 429 && { 'retry-after': '1' };
      response.writeHead(refusal.code, { 'content-type': 'application/json', ...retry });
      return response.end(JSON.stringify(statusOf(refusal)));
    }
    // The client was killed while its request was held.
    if (response.destroyed) return;

    const outgoing = request(this.target.url, { method, path, headers, agent: this.agent }, (answer) => {
      if (this.losesAnswer?.(incoming)) return incoming.socket.destroy();
      response.writeHead(answer.statusCode ?? 502, answer.headers);
      answer.on('error', () => response.destroy());
      if (!/[?&]watch=/.test(path) || answer.statusCode !== 200) return answer.pipe(response);
      this.relayWatch(answer, response);
    });
    outgoing.on('error', () => response.destroy());
    response.on('close', () => {
      this.watches.delete(response);
      if (!outgoing.res?.complete) outgoing.destroy();
    });
    incoming.pipe(outgoing);
  }

  /** In whole lines, so that an expiry never lands inside an event. */
  private relayWatch(answer: IncomingMessage, response: ServerResponse) {
    response.flushHeaders();
    this.watches.add(response);
    let rest = '';
    answer.setEncoding('utf8').on('data', (chunk: string) => {
      const text = rest + chunk;
      rest = text.slice(text.lastIndexOf('\n') + 1);
      if (this.watches.has(response)) response.write(text.slice(0, text.length - rest.length));
    });
    answer.on('end', () => this.watches.delete(response) && response.end());
  }
}

function statusOf({ code, reason }: Refusal) {
  return { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message: `injected ${code}` };
}
