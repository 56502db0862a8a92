import type { Context } from './harness.ts'

export function applyApps(_ctx: Context): void {}
