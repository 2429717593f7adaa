import { quote, spend } from '@bylaw/formats';
import { func, getters, method, type Library } from '../../compiler/library.ts';
import { BOOL, INT, opaqueType, STRING } from '../../types/type.ts';
import { fail } from '../../values/value.ts';
import {
  contains,
  formatAddress,
  formatNetwork,
  masked,
  parseAddress,
  parseNetwork,
  sameAddress,
  type Address,
  type Network,
} from './addresses.ts';

function addressOf(text: string): Address {
  spend(10);
  return parseAddress(text) ?? fail(`invalid IP address ${quote(text)}`);
}

function networkOf(text: string): Network {
  spend(10);
  return parseNetwork(text) ?? fail(`invalid network address ${quote(text)}`);
}

function within(...ranges: string[]): (ip: { content: Address }) => boolean {
  // Parsed on first use, since Node takes milliseconds over its first IPv6 address.
  let networks: Network[] | undefined;
  return ({ content }) => (networks ??= ranges.map(networkOf)).some((network) => contains(network, content));
}

function containsNetwork(outer: Network, inner: Network): boolean {
  return outer.prefixLength <= inner.prefixLength && contains(outer, inner.address);
}

const UNSPECIFIED = ['0.0.0.0/32', '::/128'];
const LOOPBACK = ['127.0.0.0/8', '::1/128'];
const LINK_LOCAL = ['169.254.0.0/16', 'fe80::/10'];
const MULTICAST_OR_BROADCAST = ['224.0.0.0/4', 'ff00::/8', '255.255.255.255/32'];

export const networks: Library = () => {
  const ip = opaqueType<Address>('net.IP', sameAddress);
  const cidr = opaqueType<Network>('net.CIDR', (one, other) => formatNetwork(one) === formatNetwork(other));
  const isSpecial = within(...UNSPECIFIED, ...LOOPBACK, ...LINK_LOCAL, ...MULTICAST_OR_BROADCAST);
  return [
    func('ip', [STRING], ip, (text) => ip.wrap(addressOf(text))),
    func('isIP', [STRING], BOOL, (text) => parseAddress(text) !== undefined),
    func('ip.isCanonical', [STRING], BOOL, (text) => formatAddress(addressOf(text)) === text),
    func('string', [ip], STRING, ({ content }) => formatAddress(content)),
    method('family', [ip], INT, ({ content }) => (content.width === 32 ? 4 : 6)),
    ...getters(ip, BOOL, {
      isUnspecified: within(...UNSPECIFIED),
      isLoopback: within(...LOOPBACK),
      isLinkLocalUnicast: within(...LINK_LOCAL),
      isLinkLocalMulticast: ({ content: { width, bits } }) =>
        width === 32 ? bits >> 8n === 0xe00000n : ((bits >> 112n) & 0xff0fn) === 0xff02n,
      isGlobalUnicast: (address) => !isSpecial(address),
    }),
    func('cidr', [STRING], cidr, (text) => cidr.wrap(networkOf(text))),
    func('isCIDR', [STRING], BOOL, (text) => parseNetwork(text) !== undefined),
    func('string', [cidr], STRING, ({ content }) => formatNetwork(content)),
    method('containsIP', [cidr, ip], BOOL, (network, address) => contains(network.content, address.content)),
    method('containsIP', [cidr, STRING], BOOL, ({ content }, text) => contains(content, addressOf(text))),
    method('containsCIDR', [cidr, cidr], BOOL, (outer, inner) =>
      containsNetwork(outer.content, inner.content),
    ),
    method('containsCIDR', [cidr, STRING], BOOL, ({ content }, text) =>
      containsNetwork(content, networkOf(text)),
    ),
    method('ip', [cidr], ip, ({ content }) => ip.wrap(content.address)),
    method('masked', [cidr], cidr, ({ content }) => cidr.wrap(masked(content))),
    method('prefixLength', [cidr], INT, ({ content }) => content.prefixLength),
  ];
};
