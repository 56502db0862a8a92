import type { Binary } from './binary.ts'
import type { Context } from './harness.ts'

export function mountApps(_ctx: Context<'tools' | 'subprocess'>, _binary: Binary): void {}
