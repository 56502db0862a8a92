// The plugin's browser half, which the harness's page loads once for all rows.

import { applyApps } from './apps.ts'
import type { Context } from './harness.ts'
import { applyWsl } from './wsl.ts'

export const inject = ['connection', 'slots']

export function apply(ctx: Context): void {
  applyApps(ctx)
  applyWsl(ctx)
}
