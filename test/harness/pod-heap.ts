/** The heap that Node allows itself in a pod with the chart's limit of 512 MiB. With no limit it collects later. */
export const AS_IN_A_POD = { NODE_OPTIONS: '--max-old-space-size=256' };
