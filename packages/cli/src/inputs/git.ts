import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { unescape } from 'node:querystring';
import { promisify } from 'node:util';
import { CommandError } from '../failure.ts';
import { checkedUrl, withoutCredentials } from './urls.ts';

export interface GitAccess {
  readonly gitBranch?: string;
  readonly username?: string;
  readonly password?: string;
}

export interface GitSource {
  readonly repository: string;
  readonly branch?: string;
  readonly folder: string;
}

/**
 * A repository is the first two steps of the path, or ends at `.git`. With a branch given, the rest is a folder;
 * without one, the rest is the branch and then a folder.
 */
export function parseGitUrl(address: string, gitBranch?: string): GitSource {
  const url = checkedUrl(address);
  const steps = url.pathname.split('/').filter(Boolean);
  const length = steps.findIndex((step) => step.endsWith('.git')) + 1 || 2;
  const rest = steps.slice(length).map((step) => unescape(step));
  url.pathname = steps.slice(0, length).join('/');
  if (rest.some((step) => step.split('/').includes('..'))) {
    throw new CommandError(`${withoutCredentials(address)}: the folder must be inside the repository`);
  }
  return { repository: url.href, branch: gitBranch ?? rest.shift(), folder: rest.join('/') };
}

/** Clones into a temporary folder that goes when the command ends, and gives the path that the URL names. */
export async function checkOut(
  address: string,
  { gitBranch, username, password }: GitAccess,
): Promise<string> {
  const { repository, branch, folder } = parseGitUrl(address, gitBranch);
  const clone = mkdtempSync(join(tmpdir(), 'bylaw-git-'));
  process.on('exit', () => rmSync(clone, { recursive: true, force: true }));

  // In the environment, the password stays out of the list of processes.
  const login = password && {
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: 'http.extraHeader',
    GIT_CONFIG_VALUE_0: `Authorization: Basic ${Buffer.from(`${username ?? ''}:${password}`).toString('base64')}`,
  };
  const flags = ['--quiet', '--depth=1', ...(branch ? [`--branch=${branch}`] : [])];
  try {
    await promisify(execFile)('git', ['clone', ...flags, '--', repository, clone], {
      env: { ...process.env, GIT_TERMINAL_PROMPT: '0', ...login },
    });
  } catch (thrown) {
    const { code, stderr = '' } = thrown as { code?: unknown; stderr?: string };
    const cause = code === 'ENOENT' ? 'git is not installed' : stderr.trim();
    throw new CommandError(withoutCredentials(`cannot clone ${repository}: ${cause}`));
  }
  return join(clone, folder);
}
