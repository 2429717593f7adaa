import type { IncomingMessage } from 'node:http';
import type { StackOptions } from '@bylaw/local-stack';
import { RabbitBroker } from '@bylaw/messaging';
import { SERVICE_NAMES, type ServiceName } from '@bylaw/runtime';
import { connect, type ConfirmChannel } from 'amqplib';
import { Redis } from 'ioredis';
import { startStack, type Stack } from '../harness/index.ts';
import { startRelay } from '../harness/relay.ts';
import { ApiProxy } from './api-proxy.ts';
import { CLEANUP_GRANT, FIXED_POLICIES } from './policies.ts';

export const RETRY_DELAYS = [1_000, 3_000, 10_000];
export const DENIALS_PER_NAMESPACE = 20;

/** No hourly scan, so that none can make up for a failed recovery. The rest only shortens waits. */
const SETTINGS = {
  BYLAW_SCAN_INTERVAL: '0',
  BYLAW_SCAN_PAGE_SIZE: '25',
  BYLAW_RETRY_DELAYS: RETRY_DELAYS.map((delay) => `${delay}ms`).join(','),
  BYLAW_TTL_INTERVAL: '5s',
  BYLAW_COMMIT_TIMEOUT: '4s',
  BYLAW_LEASE_DURATION: '6s',
  BYLAW_STOP_DELAY: '2s',
  BYLAW_WEBHOOK_TIMEOUT: '30',
  BYLAW_DENIALS_PER_NAMESPACE: String(DENIALS_PER_NAMESPACE),
};

/** Two replicas of each service, which reach the API server and RabbitMQ through relays that the faults control. */
export class Arena {
  stack!: Stack;
  proxy!: ApiProxy;
  relay!: Awaited<ReturnType<typeof startRelay>>;
  broker!: RabbitBroker;

  async start(options: Partial<Pick<StackOptions, 'command'>> = {}) {
    const stack = (this.stack = await startStack({
      ...options,
      services: [],
      balanced: true,
      settings: SETTINGS,
    }));
    await stack.kube.apply(CLEANUP_GRANT);
    this.proxy = new ApiProxy(stack.plane.endpoint);
    await this.proxy.listen();
    this.relay = await startRelay(stack.rabbitmq.url);
    this.broker = new RabbitBroker({ url: stack.rabbitmq.url, retryDelays: RETRY_DELAYS });
    await Promise.all(
      SERVICE_NAMES.map(async (service) => {
        const settings = {
          KUBECONFIG: await this.proxy.issueCredentials(this.stack, service),
          BYLAW_AMQP_URL: `${this.relay.url}?heartbeat=4`,
        };
        await Promise.all([1, 2].map(() => stack.fleet.add(service, { settings })));
      }),
    );
    await stack.kube.applyPolicy(FIXED_POLICIES);
  }

  async stop() {
    await this.broker?.close();
    await this.stack?.stop();
    this.relay?.close();
    this.proxy?.close();
  }

  /** Gives every service a new token, and refuses the old ones from then on. */
  async rotateTokens() {
    for (const [service, token] of [...this.proxy.tokens]) {
      await this.proxy.issueCredentials(this.stack, service);
      this.proxy.revokedTokens.add(token);
    }
  }

  isFrom(service: ServiceName, request: IncomingMessage) {
    return request.headers.authorization === `Bearer ${this.proxy.tokens.get(service)}`;
  }

  async withChannel<T>(use: (channel: ConfirmChannel) => Promise<T>) {
    const connection = await connect(this.stack.rabbitmq.url, { noDelay: true });
    try {
      const channel = await connection.createConfirmChannel();
      const value = await use(channel);
      await channel.close();
      return value;
    } finally {
      await connection.close();
    }
  }

  async withRedis<T>(use: (redis: Redis) => Promise<T>) {
    const redis = new Redis(this.stack.redis.url);
    return use(redis).finally(() => redis.disconnect());
  }

  async depth(name: string) {
    return (await this.broker.depths()).find(({ queue }) => queue === name)?.messages ?? 0;
  }
}
