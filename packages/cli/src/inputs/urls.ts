import { CommandError } from '../failure.ts';

export function checkedUrl(address: string): URL {
  if (URL.canParse(address)) return new URL(address);
  throw new CommandError(`${withoutCredentials(address).replace(/\?.*/s, '')}: not a valid URL`);
}

export function withoutCredentials(address: string): string {
  return address.replace(/(?<=:\/\/)[^/@\s]+@/g, '');
}
