import type { MatchConstraints } from '@bylaw/api';
import { compareText, type Json, type JsonObject } from '@bylaw/formats';
import {
  CRON_JOB_TEMPLATE_PATH,
  POD_CONTROLLERS,
  rewriteTexts,
  TEMPLATE_PATH,
  type PodController,
} from './pod-controllers.ts';

type AutogenSpec = {
  matchConstraints?: MatchConstraints;
  autogen?: { podControllers?: { controllers?: string[] } };
};

/** A policy's spec as it applies to the controllers that keep their Pod template in one place. */
export interface ControllerCopy<Spec> {
  readonly name: 'defaults' | 'cronjobs';
  readonly templatePath: readonly string[];
  readonly targets: readonly PodController[];
  readonly spec: Spec;
}

/** A template has no name or namespace, so those stay the controller's. */
export const POD_FIELDS = /(object|oldObject)\.(?=spec|metadata(?!\.name(?:space)?\b))/g;

/** Rewrites what `pattern` finds, as plain text anywhere in `value`, to read the template. */
export function readingTemplate<T>(value: T, templatePath: readonly string[], pattern = POD_FIELDS): T {
  const rewrite = (text: string): string => text.replace(pattern, `$1.${templatePath.join('.')}.`);
  return rewriteTexts(value as Json, rewrite) as T;
}

function isForPodsAlone({
  resourceRules = [],
  excludeResourceRules,
  objectSelector,
}: MatchConstraints): boolean {
  const [rule, ...others] = resourceRules;
  const isOnly = (values: readonly string[] | undefined, value: string): boolean =>
    values?.length === 1 && values[0] === value;
  const selectsObjects = Object.values(objectSelector ?? {}).some((part) => Object.keys(part).length > 0);
  return (
    rule !== undefined &&
    others.length === 0 &&
    isOnly(rule.apiGroups, '') &&
    isOnly(rule.apiVersions, 'v1') &&
    isOnly(rule.resources, 'pods') &&
    !rule.resourceNames?.length &&
    !excludeResourceRules?.length &&
    !selectsObjects
  );
}

/** The copies of a policy of `policies.kyverno.io` that matches Pods alone. */
export function controllerCopies<Spec extends AutogenSpec>(
  spec: Spec,
  rewrite: (spec: Spec, templatePath: readonly string[]) => Spec = readingTemplate,
): ControllerCopy<Spec>[] {
  const { matchConstraints = {}, autogen } = spec;
  if (!isForPodsAlone(matchConstraints)) return [];
  const wanted = autogen?.podControllers?.controllers;
  const controllers = POD_CONTROLLERS.filter(
    ({ group, resource }) => group && (wanted?.includes(resource) ?? true),
  );
  const operations = matchConstraints.resourceRules?.[0]?.operations;
  const places = [
    ['defaults', TEMPLATE_PATH],
    ['cronjobs', CRON_JOB_TEMPLATE_PATH],
  ] as const;
  return places.flatMap(([name, templatePath]) => {
    const targets = controllers
      .filter((each) => each.templatePath === templatePath)
      .sort((one, other) => compareText(one.group, other.group));
    const resourceRules = [...new Set(targets.map(({ group }) => group))].map((group) => ({
      apiGroups: [group],
      apiVersions: ['v1'],
      operations,
      resources: targets.filter((each) => each.group === group).map(({ resource }) => resource),
    }));
    const copy = { ...rewrite(spec, templatePath), matchConstraints: { ...matchConstraints, resourceRules } };
    return targets.length > 0 ? [{ name, templatePath, targets, spec: copy }] : [];
  });
}

export function autogenStatus(copies: readonly ControllerCopy<object>[]): JsonObject {
  const configs = copies.map(({ name, spec, targets }) => [
    name,
    {
      spec,
      targets: targets.map(({ group, version, kind, resource }) => ({ group, version, kind, resource })),
    },
  ]);
  return { autogen: copies.length > 0 ? { configs: Object.fromEntries(configs) as JsonObject } : {} };
}
