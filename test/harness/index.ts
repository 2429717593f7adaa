export { locateProgram, startRabbitMq, startRedis, waitFor } from '@bylaw/local-stack';
export * from './kube.ts';
export * from './metrics.ts';
export * from './run.ts';
export * from './samples.ts';
export * from './sandbox.ts';
export * from './stack.ts';
export * from './relay.ts';
export * from './pod-heap.ts';
