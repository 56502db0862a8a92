import type { Context } from './harness.ts'

export function applyWsl(_ctx: Context): void {}
