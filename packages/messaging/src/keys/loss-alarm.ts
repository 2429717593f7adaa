import type { ServiceContext } from '@bylaw/runtime';
import { sharedBroker } from '../queues/shared-broker.ts';
import { sharedKeyStore } from './shared-key-store.ts';

/** How far back to look for lost work: a loss shows only once the fault is over, and a queue holds older work still. */
export const LOSS_MARGIN_MS = 10 * 60_000;

const ALL_CLEAR_KEY = 'all-clear';
const KEEP_MS = 24 * 3_600_000;
const SEND_DELAY_MS = 1_000;

/**
 * Tells the controller that work may have been lost, so that a scan follows. The alarm is the absence of a key,
 * so a Redis that has lost its data raises it too.
 */
export interface LossAlarm {
  /** Keeps trying until the key store has heard. */
  readonly raise: (reason: string) => void;
  /** Whether it was raised, or may have been, since it was last reset. */
  readonly reset: () => Promise<boolean>;
}

export function sharedLossAlarm({ share, log, onStop }: ServiceContext): LossAlarm {
  const opening = share(sharedKeyStore);
  let timer: NodeJS.Timeout | undefined;
  let unsent: string | undefined;
  let unanswered = false;

  const send = async (): Promise<void> => {
    const reason = unsent;
    unsent = undefined;
    if (reason === undefined) return;
    try {
      await (await opening).remove(ALL_CLEAR_KEY);
      log.info({ reason }, 'asked for a scan');
    } catch {
      raise(reason);
    }
  };
  const raise = (reason: string): void => {
    if (unsent === undefined) timer = setTimeout(() => void send(), SEND_DELAY_MS).unref();
    unsent = reason;
  };
  share(sharedBroker).events.on('missing', (queue) => raise(`${queue} was deleted`));
  onStop(async () => {
    await send();
    clearTimeout(timer);
  });
  // A stalled Redis can still carry out a reset that has timed out, and then nobody hears what it found.
  const reset = async (): Promise<boolean> => {
    const inDoubt = unanswered;
    unanswered = true;
    const added = await (await opening).setFields(ALL_CLEAR_KEY, { set: '1' }, KEEP_MS);
    unanswered = false;
    return inDoubt || added > 0;
  };
  return { raise, reset };
}
